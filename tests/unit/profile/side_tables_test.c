/* Labels, lines, tasks and notes survive the journal, compaction, appending and merging. */
#include <fcntl.h>
#include <sys/stat.h>

#include "support/specimen.h"
#include "xperf/profile/model/lines.h"
#include "xperf/profile/model/merge.h"
#include "xperf/profile/model/tasks.h"
#include "xperf/profile/store/reader.h"
#include "xperf/profile/store/writer.h"

#define RUN_NS (8 * NS_PER_SECOND)
#define ODD_COMMAND "cc -c \"a\nb.c\" \x1b[2J"

static void describe(struct description *description)
{
	struct profile_event wall = { .name = "wall",
				      .unit = UNIT_NANOSECONDS,
				      .kind = EVENT_WALL_TIMER };
	struct tally tally = { .event = description_add_event(description, &wall) };
	struct run run = { .recording =
				   description_add_recording(description, &(struct recording){ 0 }),
			   .duration_ns = RUN_NS,
			   .tallies = { &tally, 1, 1 } };

	description_add_run(description, &run);
	description_add_note(description, run.recording, "two\nlines");
	description_add_note(description, run.recording, DAMAGED_SOURCE "cut");
	vector_last(&vector_last(&description->recordings)->notes)->count = 7;
}

static void add_rows(struct profile *profile, const char *waits_on)
{
	uint32_t run = profile->description.runs.count - 1;
	uint32_t image = profile_image(profile, IMAGE_INTERPRETED, "[python]", NULL);
	uint32_t labels =
		profile_label(profile, profile_label(profile, NO_LABELS, "state", "blocked"),
			      "waits_on", waits_on);
	struct context context = { .run = run, .application = image, .labels = labels };
	struct task_info task = { run, 70, 65, NO_INDEX, "cc", ODD_COMMAND, 4 };

	profile_count(profile, &(struct count){ .context = profile_context(profile, &context),
						.frame = profile_frame(profile, image, 20),
						.weight = 5 });
	profile_add_line(profile, &(struct stored_line){ image, 9, 32, 4, "b.py" });
	profile_add_line(profile, &(struct stored_line){ image, 12, 16, 8, "a.py" });
	vector_push(&profile->task_times,
		    { profile_task(profile, &task), run, 0, labels, NS_PER_SECOND, 9, 3, 8000 });
}

static void record(const char *path, const char *waits_on, bool compacts)
{
	owned(session_writer) writer = NULL;

	mkdir(path, 0700);
	assert_ok(session_writer_open(open(path, O_RDONLY | O_DIRECTORY), 256 * MIB, &writer));
	describe(&session_writer_profile(writer)->description);
	for (int i = 0; i < 2; i++) {
		add_rows(session_writer_profile(writer), waits_on);
		assert_ok(session_writer_checkpoint(writer, false));
	}
	if (compacts)
		assert_ok(session_writer_finish(writer));
}

/* Two recordings, which waited on "a" and on "b". */
static void assert_whole(struct profile *profile)
{
	assert_int_equal(profile->damage.count, 0);
	assert_int_equal(profile->description.events.items->kind, EVENT_WALL_TIMER);
	assert_true(event_is_time(profile->description.events.items));
	assert_int_equal(profile->counts.count, 2);
	vector_for_each(count, &profile->counts) {
		const struct context *context = &profile->contexts.items[count->context];

		assert_int_equal(count->weight, 10);
		assert_string_equal(profile_label_value(profile, context->labels, "state"),
				    "blocked");
		assert_string_equal(profile_label_value(profile, context->labels, "waits_on"),
				    context->run ? "b" : "a");
		assert_null(profile_label_value(profile, context->labels, "other"));
	}
	assert_string_equal(profile_line_at(profile, 0, 23)->file, "a.py");
	assert_int_equal(profile_line_at(profile, 0, 32)->line, 9);
	assert_true(!profile_line_at(profile, 0, 15) && !profile_line_at(profile, 0, 24) &&
		    !profile_line_at(profile, 1, 32));
	task_times_combine(profile, SIZE_MAX);
	assert_int_equal(profile->task_times.count, 2);
	vector_for_each(time, &profile->task_times) {
		const struct task_info *task = &profile->tasks.items[time->task];
		const struct recording *recording =
			&profile->description.recordings.items[time->run];

		assert_true(task->recording == time->run && task->pid == 70 && task->tid == 65 &&
			    task->parent_pid == NO_INDEX && task->fork_number == 4);
		assert_string_equal(task->command, ODD_COMMAND);
		assert_string_equal(profile_label_value(profile, time->labels, "waits_on"),
				    time->run ? "b" : "a");
		assert_true(time->samples == 6 && time->weight == 16000);
		assert_true(time->length_ns == 1 << 22 && time->start_ns == 238 << 22);
		assert_string_equal(recording->notes.items[0].text, "two\nlines");
		assert_true(recording->notes.count == 2 &&
			    recording->notes.items[1].kind == NOTE_DAMAGE &&
			    recording->notes.items[1].count == 7);
	}
}

static void they_are_read_back(void **state)
{
	static const char *const paths[] = { "s0", "s1", "s2", "s3" };

	(void)state;
	for (unsigned compacts = 0; compacts < ARRAY_SIZE(paths); compacts++) {
		owned(profile) profile = profile_new();

		record(paths[compacts], "a", compacts & 1);
		record(paths[compacts], "b", compacts & 2);
		assert_ok(session_read(paths[compacts], SESSION_STACKS, profile));
		assert_int_equal(profile->description.format_version, 2);
		assert_whole(profile);
	}
}

static void they_are_merged(void **state)
{
	static const char *const names[] = { "a", "b" };
	owned(merger) merger = merger_new();
	owned(profile) together = profile_new();

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		owned(profile) part = profile_new();

		record(names[i], names[i], true);
		assert_ok(session_read(names[i], SESSION_STACKS, part));
		assert_ok(session_read(names[i], SESSION_STACKS, together));
		assert_ok(merger_add(merger, part, names[i]));
	}
	assert_whole(merger_finish(merger));
	assert_whole(together);
}

static void time_by_task_keeps_its_total_within_any_budget(void **state)
{
	enum {
		TASKS = 300
	};

	(void)state;
	for (size_t budget = 10; budget < 100000; budget *= 7) {
		owned(profile) profile = profile_new();
		uint64_t seed = budget, total = 0, busiest = 0;

		describe(&profile->description);
		for (int i = 0; i < 20000; i++) {
			uint32_t pid = i % 4 ? random_next(&seed) % TASKS : 0;
			struct task_time *time = vector_push(
				&profile->task_times,
				{ .task = profile_task(profile, &(struct task_info){ .pid = pid }),
				  .start_ns = random_next(&seed) % RUN_NS,
				  .samples = 1,
				  .weight = random_next(&seed) % 1000 });

			total += time->weight;
			busiest += pid ? 0 : time->weight;
		}
		task_times_combine(profile, budget);
		assert_in_range(profile->task_times.count, MIN(budget / 3, 10000), budget);
		vector_for_each(time, &profile->task_times) {
			uint32_t pid = profile->tasks.items[time->task].pid;

			total -= time->weight;
			busiest -= pid ? 0 : time->weight;
			assert_true(pid != NO_INDEX || budget < TASKS);
		}
		assert_true(!total && !busiest);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(they_are_read_back),
		cmocka_unit_test(they_are_merged),
		cmocka_unit_test(time_by_task_keeps_its_total_within_any_budget),
	};

	return cmocka_run_group_tests(tests, specimen_enter, specimen_leave);
}
