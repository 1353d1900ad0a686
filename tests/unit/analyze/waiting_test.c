/* Reports, warnings and comparisons of elapsed time; reports by process. */
#include "support/profile_sketch.h"
#include "support/test.h"
#include "xperf/analyze/diff/verdicts.h"
#include "xperf/analyze/names/spins.h"
#include "xperf/analyze/table/wait_hints.h"
#include "xperf/analyze/trust/trust.h"
#include "xperf/profile/model/tasks.h"
#include "xperf/profile/model/waits.h"

#define OPTIONS(...) ((struct query_options){ __VA_ARGS__ })
#define BY_PROCESS OPTIONS(.by = DIMENSION(PROCESS))

static const struct profile_event wall_clock = { .name = WALL_EVENT_NAME,
						 .period = NS_PER_MS,
						 .unit = UNIT_NANOSECONDS,
						 .kind = EVENT_WALL_TIMER };

static void set_state(struct sketch *sketch, const char *state)
{
	sketch->context.quality = STACK_COMPLETE;
	sketch->context.labels = profile_label(sketch->profile, NO_LABELS, LABEL_STATE, state);
}

static void add_label(struct sketch *sketch, const char *key, const char *value)
{
	sketch->context.labels = profile_label(sketch->profile, sketch->context.labels, key, value);
}

static void spend(struct sketch *sketch, const char *state, const char *stack, uint64_t time_ms)
{
	autofree char *marked = xasprintf("%s;[waiting]![%s]", stack, state);

	set_state(sketch, state);
	sketch_samples(sketch, strcmp(state, STATE_RUNNING) == 0 ? stack : marked, time_ms);
}

/* One second of one thread. */
static struct sketch sketch_waits(void)
{
	struct sketch sketch = sketch_begin();
	struct run *run = sketch.profile->description.runs.items;

	run->duration_ns = NS_PER_SECOND;
	run->user_ns = 300 * NS_PER_MS;
	run->is_accounted = true;
	*sketch_event(&sketch, wall_clock) =
		(struct tally){ .counted = run->user_ns, .running_ns = run->user_ns };
	spend(&sketch, "running", "main;work", 250);
	spend(&sketch, "running", "[no stack]![no stack]", 50);
	spend(&sketch, "runnable", "main;work", 100);
	spend(&sketch, "blocked: sleep", "main;nap;/lib/libc.so.6!nanosleep", 400);
	set_state(&sketch, "blocked: lock");
	add_label(&sketch, LABEL_WAITS_ON, "big\033lock");
	add_label(&sketch, LABEL_WOKEN_BY, "holder");
	sketch_samples(&sketch, "main;enter;__lll_lock_wait;[waiting]![blocked: lock]", 200);
	return sketch;
}

static void states_say_what_was_waited_on(void **state)
{
	scoped(sketch) sketch = sketch_waits();
	struct query_options options = { .by = DIMENSION(STATE), .merge = MERGE_APPLICATIONS };

	(void)state;
	assert_string_equal(
		sketch_rows(&sketch, options),
		"      400 40.0000  400.0 ms  blocked: sleep\n"
		"      300 30.0000  300.0 ms  running\n"
		"\t      250 83.3333 app\n"
		"\t       50 16.6667 [no stack]\n"
		"      200 20.0000  200.0 ms  blocked: lock on big\\x1block, woken by holder\n"
		"      100 10.0000  100.0 ms  runnable\n");
	options.view = VIEW_SYMBOLS;
	options.charges_waiters = true;
	assert_contains(sketch_tsv(&sketch, options), "\tsymbol\tstate\twaits_on\twoken_by\n");
	assert_contains(sketch_tsv(&sketch, options),
			"\tenter\tblocked: lock\tbig\\x1block\tholder\n");
	assert_contains(sketch_tsv(&sketch, options), "\tnap\tblocked: sleep\t\t\n");
	assert_contains(sketch_tsv(&sketch, options), "\twork\trunnable\t\t\n");
}

static void states_are_picked_and_left_out(void **state)
{
	static const struct {
		const char *words[2];
		uint64_t time_ms;
	} cases[] = {
		{ { "running", "lock" }, 500 },
		{ { "-poll", "-sleep" }, 600 },
		{ { "blocked", "-blocked: lock" }, 400 },
		{ { "runnable", "blocked:lock" }, 300 },
	};
	static const char *const bad[] = { "", "-", "idle", "blocked:", "blocked: running" };
	scoped(sketch) sketch = sketch_waits();
	owned(analysis) analysis = sketch_analysis(&sketch);

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct query_options options = { 0 };
		scoped(table) table = { 0 };

		assert_ok(state_filter_add(&options.states, cases[i].words[0]));
		assert_ok(state_filter_add(&options.states, cases[i].words[1]));
		assert_ok(query_table(analysis, &sketch.selection, &options, &table));
		assert_int_equal(table.columns.items->total.weight, cases[i].time_ms * NS_PER_MS);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_fails(state_filter_add(&(struct state_filter){ 0 }, bad[i]), "choose from");

	struct query_options options = { 0 };

	assert_ok(state_filter_add(&options.states, "disk"));
	assert_contains(sketch_rows(&sketch, options), "there are samples for blocked: lock, ");
}

static void a_wait_with_no_sample_keeps_its_row(void **state)
{
	scoped(sketch) sketch = sketch_waits();

	(void)state;
	spend(&sketch, "blocked: disk", "main;save", 0);
	vector_last(&sketch.profile->counts)->weight = 1234;
	assert_contains(sketch_tsv(&sketch, OPTIONS(.view = VIEW_SYMBOLS)), "\t0\t1234\t");
	assert_contains(sketch_tsv(&sketch, OPTIONS(.view = VIEW_TREE, .inclusive = true)),
			"\t0\t1234\t");
}

static void elapsed_time_leaves_nothing_uncovered(void **state)
{
	scoped(sketch) sketch = sketch_waits();
	owned(analysis) analysis = sketch_analysis(&sketch);
	const struct summary *summary = analysis_summary(analysis);
	struct query_options options = { 0 };
	scoped(table) table = { 0 };

	(void)state;
	assert_int_equal(summary->covered_ns, 250 * NS_PER_MS);
	assert_int_equal(summary->uncovered.cpu_ns, 50 * NS_PER_MS);
	assert_int_equal(summary->uncovered.off_cpu_ns, 700 * NS_PER_MS);
	trust_notes(sketch.profile, &sketch.notes);
	assert_string_equal(sketch_notes(&sketch), "");
	assert_ok(query_table(analysis, &sketch.selection, &options, &table));
	wait_hints_add(&table);
	assert_contains(sketch_notes(&sketch), "blocked for 60.0% of their time; --by=state");
}

/* The function that `xperf diff --fail-above 10` blames, or "none". */
static void assert_blames(struct sketch *before, struct sketch *after, const char *name)
{
	const struct file_search search = { 0 };
	owned(analysis) older = analysis_new(before->profile, &search, &after->notes);
	owned(analysis) newer = sketch_analysis(after);
	scoped(diff) diff = { 0 };

	assert_ok(query_diff((struct analysis *[]){ older, newer }, &after->selection, &OPTIONS(0),
			     &(struct diff_options){ DEFAULT_LEAST_EFFECT, DEFAULT_DRIFT, 1 },
			     &diff));

	const struct diff_row *row = diff_regression(&diff, 10);

	assert_string_equal(row ? row->symbol : "none", name);
}

static void a_new_wait_is_blamed_on_its_function(void **state)
{
	scoped(sketch) before = sketch_waits();
	scoped(sketch) after = sketch_waits();

	(void)state;
	assert_blames(&before, &after, "none");
	spend(&after, "runnable", "main;work", 900);
	assert_blames(&before, &after, "none");
	spend(&after, "blocked: sleep", "main;work;/lib/libc.so.6!nanosleep", 150);
	assert_blames(&before, &after, "work");
}

static void longer_sleeps_are_no_drift(void **state)
{
	scoped(sketch) before = sketch_waits();
	scoped(sketch) after = sketch_waits();

	(void)state;
	for (const char *const *name = (const char *const[]){ "a", "b", "c", "d", "e", "f", "g",
							      "h", "i", "j", NULL };
	     *name; name++) {
		spend(&before, "blocked: sleep", *name, 1000);
		spend(&after, "blocked: sleep", *name, **name == 'a' ? 1310 : 1300);
	}
	assert_blames(&before, &after, "a");
}

static void add_task_time(struct sketch *sketch, struct task_info task, uint64_t start_ms,
			  uint64_t time_ms)
{
	task.tid = task.tid ?: task.pid;
	vector_push(&sketch->profile->task_times,
		    (struct task_time){ .task = profile_task(sketch->profile, &task),
					.labels = sketch->context.labels,
					.start_ns = start_ms * NS_PER_MS,
					.length_ns = time_ms * NS_PER_MS,
					.samples = time_ms,
					.weight = time_ms * NS_PER_MS });
	sketch_samples(sketch, "main", time_ms);
}

#define TASK(id, parent, ...) \
	((struct task_info){ .pid = (id), .parent_pid = (parent), __VA_ARGS__ })

static void processes_are_listed_by_command(void **state)
{
	scoped(sketch) sketch = sketch_begin();

	(void)state;
	sketch.profile->description.runs.items->duration_ns = NS_PER_SECOND;
	sketch_event(&sketch, wall_clock);
	set_state(&sketch, "blocked: child");
	add_task_time(&sketch, TASK(10, 1, .command = "make"), 0, 512);
	set_state(&sketch, "running");
	add_task_time(&sketch, TASK(11, 10, .command = "make"), 0, 8);
	add_task_time(&sketch, TASK(11, 10, .command = "cc a.c"), 8, 200);
	add_task_time(&sketch, TASK(11, 10, .tid = 13, .command = "cc a.c"), 8, 100);
	add_task_time(&sketch, TASK(11, 10, .command = "cc\tb.c"), 600, 100);
	add_task_time(&sketch, TASK(12, 10, .name = "brief"), 700, 50);
	add_task_time(&sketch, TASK(NO_INDEX, NO_INDEX, .name = ""), 800, 30);
	assert_string_equal(sketch_rows(&sketch, BY_PROCESS),
			    "      512 51.2000  512.0 ms  pid 10: make\n"
			    "      308 30.8000  308.0 ms  pid 11: cc a.c\n"
			    "      100 10.0000  100.0 ms  pid 11: cc\\x09b.c\n"
			    "       50  5.0000   50.0 ms  pid 12: brief\n"
			    "       30  3.0000   30.0 ms  [other processes]\n");
	assert_contains(sketch_tsv(&sketch, BY_PROCESS), "\tpid\tcommand\n");
	assert_contains(sketch_tsv(&sketch, BY_PROCESS), "\t11\tcc\\tb.c\n");
	assert_contains(sketch_rows(&sketch, OPTIONS(.by = DIMENSION(PROCESS),
						     .states.picked = STATES_BLOCKED)),
			"512 100.000  512.0 ms  pid 10: make\n");
	assert_contains(
		sketch_rows(&sketch, OPTIONS(.by = DIMENSION(PROCESS), .view = VIEW_SYMBOLS)),
		"record with -t");
	sketch_select(&sketch, "tgid:10");
	assert_ok(selection_set_time(&sketch.selection, "384ms:"));
	assert_string_equal(sketch_rows(&sketch, BY_PROCESS),
			    "      128 100.000  128.0 ms  pid 10: make\n");
	sketch_select(&sketch, "tgid:99");
	assert_contains(sketch_rows(&sketch, BY_PROCESS), "no process has samples");
	sketch_select(&sketch, "lib-image:app");
	assert_contains(sketch_rows(&sketch, BY_PROCESS), "cannot be divided by program");
	sketch_select(&sketch, "");
	sketch.profile->task_times.count = 0;
	assert_contains(sketch_rows(&sketch, BY_PROCESS), "no table of processes");
}

static void a_hundred_thousand_processes_stay_apart(void **state)
{
	scoped(sketch) sketch = sketch_begin();
	struct query_options options = BY_PROCESS;
	scoped(table) table = { 0 };

	(void)state;
	sketch_event(&sketch, wall_clock);
	for (uint32_t i = 0; i < 100000; i++) {
		autofree char *command = xasprintf("cc %u.c", i);

		add_task_time(&sketch, TASK(2 + i % 32000, 1, .command = command), i,
			      i == 777 ? 2 : 1);
	}
	sketch.analysis = sketch_analysis(&sketch);
	assert_ok(query_table(sketch.analysis, &sketch.selection, &options, &table));
	assert_int_equal(table.rows.count, 100000);
	assert_string_equal(table.rows.items[0]->symbol, "cc 777.c");
}

static void only_the_library_waits_in_a_barrier(void **state)
{
	scoped(sketch) sketch = sketch_begin();

	(void)state;
	sketch_event(&sketch, wall_clock);
	spend(&sketch, "running", "main;/lib/libmpi.so.40!PMPI_Barrier;/lib/libpal.so!progress",
	      50);
	spend(&sketch, "running", "main;/lib/libmpi.so.40!PMPI_Barrier;handler;/lib/libc.so!memset",
	      20);
	spend(&sketch, "running", "main;/lib/libmpi.so.40!PMPI_Reduce;/lib/libpal.so!progress", 15);
	spend(&sketch, "running", "main;/lib/libmine.so!MPI_Barrier", 10);
	spend(&sketch, "blocked: poll", "main;/lib/libmpi.so.40!PMPI_Barrier", 5);
	spins_mark(sketch.profile, &(struct file_search){ 0 });
	assert_string_equal(sketch_rows(&sketch, OPTIONS(.view = VIEW_SYMBOLS)),
			    "50       50.0000  [spinning]               [spin-wait: MPI barrier]\n"
			    "20       20.0000  libc.so                  memset\n"
			    "15       15.0000  libpal.so                progress\n"
			    "10       10.0000  libmine.so               MPI_Barrier\n"
			    "5         5.0000  [waiting]                [blocked: poll]\n");
}

static void threads_have_a_spread(void **state)
{
	scoped(sketch) sketch = sketch_begin();
	struct query_options options = { .view = VIEW_SYMBOLS,
					 .by = DIMENSION(THREAD),
					 .spread = true };

	(void)state;
	sketch_event(&sketch, wall_clock);
	sketch.context.pid = 1;
	for (uint32_t tid = 1; tid <= 3; tid++) {
		sketch.context.tid = tid;
		spend(&sketch, "running", tid == 1 ? "main" : "work", UINT64_C(30) * tid);
	}
	selection_add_symbols(&sketch.selection.symbols, "work");
	assert_string_equal(
		sketch_rows(&sketch, options),
		"150      100.000  0.0          50.0         90.0         3         work\n");
	sketch.context.tid = sketch.context.pid = NO_INDEX;
	spend(&sketch, "running", "work", 1);
	assert_contains(sketch_rows(&sketch, options), "record with -t");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(states_say_what_was_waited_on),
		cmocka_unit_test(states_are_picked_and_left_out),
		cmocka_unit_test(a_wait_with_no_sample_keeps_its_row),
		cmocka_unit_test(elapsed_time_leaves_nothing_uncovered),
		cmocka_unit_test(a_new_wait_is_blamed_on_its_function),
		cmocka_unit_test(longer_sleeps_are_no_drift),
		cmocka_unit_test(processes_are_listed_by_command),
		cmocka_unit_test(a_hundred_thousand_processes_stay_apart),
		cmocka_unit_test(only_the_library_waits_in_a_barrier),
		cmocka_unit_test(threads_have_a_spread),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
