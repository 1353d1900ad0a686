/* The page's lanes and the trace, from task times that are known exactly. */
#include <inttypes.h>

#include "support/profile_sketch.h"
#include "support/test.h"
#include "xperf/analyze/listing/cube.h"
#include "xperf/base/json.h"
#include "xperf/present/export/trace_json.h"
#include "xperf/profile/model/tasks.h"
#include "xperf/profile/model/waits.h"

#define MS NS_PER_MS
#define PIPE STATE_BLOCKED "pipe"

static const struct query_options no_options;

static struct sketch begin_wall(void)
{
	struct sketch sketch = sketch_begin();

	sketch_event(&sketch, (struct profile_event){ .name = WALL_EVENT_NAME,
						      .period = MS,
						      .unit = UNIT_NANOSECONDS,
						      .kind = EVENT_WALL_TIMER });
	sketch.profile->description.runs.items[0].duration_ns = 2000 * MS;
	return sketch;
}

static struct analysis *analysis_of(struct sketch *sketch)
{
	if (!sketch->analysis)
		sketch->analysis = sketch_analysis(sketch);
	return sketch->analysis;
}

static uint32_t add_task(struct sketch *sketch, uint32_t pid, uint32_t tid, const char *name,
			 const char *command)
{
	return profile_task(
		sketch->profile,
		&(struct task_info){ .pid = pid, .tid = tid, .name = name, .command = command });
}

static void spend(struct sketch *sketch, uint32_t task, const char *state, uint64_t start_ms,
		  uint64_t length_ms, uint64_t spent_ms)
{
	uint32_t labels = profile_label(sketch->profile, NO_LABELS, LABEL_STATE, state);

	if (strcmp(state, PIPE) == 0)
		labels = profile_label(sketch->profile, labels, LABEL_WAITS_ON, "pipe:[7]");
	sketch->context.labels = labels;
	sketch->time_ms = start_ms - start_ms % slice_length_ms(2000 * MS);
	sketch_samples(sketch, "main", spent_ms);
	vector_push(&sketch->profile->task_times, (struct task_time){ .task = task,
								      .run = sketch->context.run,
								      .labels = labels,
								      .start_ns = start_ms * MS,
								      .length_ns = length_ms * MS,
								      .samples = spent_ms,
								      .weight = spent_ms * MS });
}

static void describe_part(struct buffer *text, struct json_object *part)
{
	buffer_printf(text, " %s%s=%" PRIu64, json_get_text(part, "state"),
		      json_get_text(part, "waits_on") ?: "", json_get_u64(part, "ns") / MS);
}

/* A line for each event that is written, with times in milliseconds. */
static const char *trace_lines(struct sketch *sketch)
{
	scoped(trace) trace = { 0 };
	autofree char *json = NULL;
	size_t size = 0;
	FILE *stream = open_memstream(&json, &size);

	assert_non_null(stream);
	assert_ok(query_trace(analysis_of(sketch), &sketch->selection, &no_options, &trace));
	render_trace_json(stream, &trace, &(struct string_list){ 0 });
	assert_int_equal(fclose(stream), 0);

	owned(json_object) document = json_parse(json, size);
	struct json_object *events = json_member(document, "traceEvents");
	const struct trace_interval *interval = trace.intervals.items;
	struct buffer *text = &sketch->output;

	text->size = 0;
	for (size_t i = 0; i < json_length(events); i++) {
		struct json_object *event = json_item(events, i);
		struct json_object *args = json_member(event, "args");
		struct json_object *parts = json_member(args, "parts");

		buffer_printf(text, "%" PRIu64 "/%" PRIu64 " %s", json_get_u64(event, "pid"),
			      json_get_u64(event, "tid"), json_get_text(event, "name"));
		if (strcmp(json_get_text(event, "ph"), "M") == 0) {
			buffer_printf(text, " %s\n", json_get_text(args, "name"));
			continue;
		}
		buffer_printf(text, " %" PRIu64 "+%" PRIu64 ":", interval->start_ns / MS,
			      interval->length_ns / MS);
		interval++;
		if (!parts)
			describe_part(text, args);
		for (size_t part = 0; part < json_length(parts); part++)
			describe_part(text, json_item(parts, part));
		buffer_printf(text, "\n");
	}
	return buffer_text(text);
}

static void a_trace_claims_no_order_within_a_step(void **state)
{
	scoped(sketch) sketch = begin_wall();
	uint32_t task = add_task(&sketch, 5, 6, "worker", "app \"x\"\n");

	(void)state;
	sketch.profile->description.runs.items[0].duration_ns = 20000 * MS; /* steps of 17 ms */
	spend(&sketch, task, PIPE, 0, 50, 50);
	spend(&sketch, task, PIPE, 50, 54, 54);
	spend(&sketch, task, STATE_RUNNING, 100, 10, 3);
	spend(&sketch, task, STATE_RUNNABLE, 107, 93, 93);
	spend(&sketch, task, STATE_RUNNING, 200, 10, 11);
	spend(&sketch, task, STATE_RUNNING, 210, 10, 9);
	spend(&sketch, task, STATE_RUNNING, 300, 10, 2);
	assert_string_equal(trace_lines(&sketch),
			    "5/0 process_name app \"x\"\\x0a\n"
			    "5/6 thread_name worker\n"
			    "5/6 blocked: pipe 0+100: blocked: pipepipe:[7]=100\n"
			    "5/6 mixed 100+10: blocked: pipepipe:[7]=4 running=3 runnable=3\n"
			    "5/6 runnable 110+90: runnable=90\n"
			    "5/6 running 200+20: running=20\n"
			    "5/6 partly running 300+10: running=2\n");
}

static void a_sum_of_short_waits_does_not_hide_a_long_one(void **state)
{
	scoped(sketch) sketch = begin_wall();
	uint32_t task = add_task(&sketch, 5, 5, "app", "app");

	(void)state;
	spend(&sketch, task, STATE_RUNNABLE, 0, 1000, 40);
	spend(&sketch, task, PIPE, 100, 600, 600);
	assert_contains(trace_lines(&sketch),
			"5/5 partly runnable 0+100: runnable=10\n"
			"5/5 blocked: pipe 100+600: blocked: pipepipe:[7]=600\n"
			"5/5 partly runnable 700+300: runnable=30\n");
}

static void programs_that_had_one_pid_stay_apart(void **state)
{
	scoped(sketch) sketch = begin_wall();

	(void)state;
	spend(&sketch, add_task(&sketch, 5, 5, "make", "make -j"), STATE_RUNNING, 0, 1, 1);
	spend(&sketch, add_task(&sketch, 5, 5, "cc1", "cc1 a.c"), STATE_RUNNING, 1, 9, 9);
	sketch_run(&sketch)->duration_ns = 2000 * MS;
	spend(&sketch, add_task(&sketch, 5, 5, "renamed", "cc1 a.c"), STATE_RUNNING, 20, 9, 9);
	assert_string_equal(trace_lines(&sketch), "5/0 process_name cc1 a.c\n"
						  "10000001/0 process_name make -j [5]\n"
						  "5/5 thread_name renamed\n"
						  "10000001/10000001 thread_name make [5]\n"
						  "5/5 running 1+9: running=9\n"
						  "5/5 running 2020+9: running=9\n"
						  "10000001/10000001 running 0+1: running=1\n");
}

static void only_what_task_times_know_can_select_them(void **state)
{
	scoped(sketch) sketch = begin_wall();
	scoped(trace) trace = { 0 };
	scoped(cube) cube = { 0 };
	uint32_t task = add_task(&sketch, 5, 5, "app", "app");

	(void)state;
	spend(&sketch, task, STATE_RUNNING, 0, 100, 100);
	sketch.application = "/bin/other";
	spend(&sketch, task, STATE_RUNNABLE, 100, 100, 100);
	assert_ok(selection_set_time(&sketch.selection, "64ms:128ms"));
	assert_contains(trace_lines(&sketch),
			"5/5 running 64+36: running=36\n5/5 runnable 100+28: runnable=28\n");

	sketch_select(&sketch, "/bin/other");
	assert_fails(query_trace(analysis_of(&sketch), &sketch.selection, &no_options, &trace),
		     "not kept by binary");
	assert_ok(query_cube(analysis_of(&sketch), &sketch.selection, &no_options, false, &cube));
	cube_add_lanes(&cube);
	assert_int_equal(cube.by_thread.lanes.count, 0);
	assert_contains(sketch_notes(&sketch), "the timeline has no lanes");
}

static void a_session_without_task_times_has_no_trace(void **state)
{
	scoped(sketch) sketch = begin_wall();
	scoped(trace) trace = { 0 };

	(void)state;
	sketch_samples(&sketch, "main", 3);
	assert_fails(query_trace(analysis_of(&sketch), &sketch.selection, &no_options, &trace),
		     "lacks the times of its threads");
}

static uint64_t lanes_weight(const struct cube_lanes *set)
{
	uint64_t weight = 0;

	vector_for_each(stretch, &set->stretches)
		weight += stretch->weight * stretch->steps;
	return weight;
}

static void lesser_processes_share_a_lane(void **state)
{
	enum {
		PROCESSES = 100000
	};
	scoped(sketch) sketch = begin_wall();
	scoped(cube) cube = { 0 };

	(void)state;
	for (uint32_t pid = 10; pid < 10 + PROCESSES; pid++)
		spend(&sketch, add_task(&sketch, pid, pid, "idle", "idle"), PIPE, pid % 1990, 7, 5);
	spend(&sketch, add_task(&sketch, 5, 6, "second", "app"), STATE_RUNNING, 0, 2, 2);
	spend(&sketch, add_task(&sketch, 5, 5, "first", "app"), STATE_RUNNING, 0, 1, 1);
	assert_ok(query_cube(analysis_of(&sketch), &sketch.selection, &no_options, false, &cube));
	cube_add_lanes(&cube);

	assert_true(cube.step_count >= 1000);
	assert_string_equal(cube.by_thread.lanes.items[0].name, "second");
	assert_string_equal(cube.by_process.lanes.items[0].name, "first");
	assert_int_equal(cube.by_process.lanes.count, LANE_LIMIT + 1);
	assert_int_equal(vector_last(&cube.by_process.lanes)->members, PROCESSES + 1 - LANE_LIMIT);
	assert_int_equal(vector_last(&cube.by_thread.lanes)->members, PROCESSES + 2 - LANE_LIMIT);
	assert_true(cube.by_process.stretches.count < 2 * (size_t)TASK_STEP_LIMIT);
	assert_int_equal(lanes_weight(&cube.by_thread), (PROCESSES * 5 + 3) * MS);
	assert_int_equal(lanes_weight(&cube.by_process), (PROCESSES * 5 + 3) * MS);
}

static void lesser_threads_are_listed_by_name(void **state)
{
	scoped(sketch) sketch = begin_wall();
	scoped(cube) cube = { 0 };
	uint64_t unlisted = 0;

	(void)state;
	for (uint32_t tid = 1; tid <= THREAD_LIMIT + 30; tid++) {
		sketch.context.pid = sketch.context.tid = tid;
		sketch.context.thread_name = tid % 2 ? "odd" : "even";
		sketch_samples(&sketch, "main", tid);
	}
	assert_ok(query_cube(analysis_of(&sketch), &sketch.selection, &no_options, false, &cube));
	assert_int_equal(cube.threads.count, THREAD_LIMIT + 2);
	vector_for_each(cell, &cube.cells) {
		uint32_t tid = cube.threads.items[cell->thread].id;

		if (tid == NO_INDEX)
			unlisted += cell->samples;
		else
			assert_int_equal(cell->samples, tid);
	}
	assert_int_equal(unlisted, 30 * 31 / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_trace_claims_no_order_within_a_step),
		cmocka_unit_test(a_sum_of_short_waits_does_not_hide_a_long_one),
		cmocka_unit_test(programs_that_had_one_pid_stay_apart),
		cmocka_unit_test(only_what_task_times_know_can_select_them),
		cmocka_unit_test(a_session_without_task_times_has_no_trace),
		cmocka_unit_test(lesser_processes_share_a_lane),
		cmocka_unit_test(lesser_threads_are_listed_by_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
