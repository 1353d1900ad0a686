/* Reports by time, thread and rank, and that all ways of dividing a profile add up. */
#include "support/profile_sketch.h"
#include "support/test.h"
#include "xperf/base/json.h"
#include "xperf/base/text.h"
#include "xperf/oprofile/owner_table.h"

#define OPTIONS(...) ((struct query_options){ __VA_ARGS__ })
#define SYMBOLS OPTIONS(.view = VIEW_SYMBOLS)

static const struct profile_event cpu_clock = {
	.name = "cpu-clock", .period = NS_PER_MS, .unit = UNIT_NANOSECONDS, .kind = EVENT_CPU_TIMER
};
static const struct profile_event faults = { .name = "page-faults", .config = 2, .period = 1 };

static void times_as_people_type_them(void **state)
{
	static const struct {
		const char *text;
		uint64_t from_ms;
		uint64_t to_ms; /* 0: the end */
	} good[] = {
		{ "2:3.5", 2000, 3500 }, { "500ms:", 500, 0 },	  { ":1m", 0, 60000 },
		{ ":", 0, 0 },		 { "1s-2s", 1000, 2000 }, { "1..2", 1000, 2000 },
		{ ".5,1", 500, 1000 },
	};
	static const char *const bad[] = { "", "5", "a:b", "1:2:3", "1:-2", "1e99:" };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(good); i++) {
		struct selection selection = { 0 };

		assert_ok(selection_set_time(&selection, good[i].text));
		assert_int_equal(selection.time.from_ns, good[i].from_ms * NS_PER_MS);
		assert_int_equal(selection.time.to_ns,
				 good[i].to_ms ? good[i].to_ms * NS_PER_MS : UINT64_MAX);
	}
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		assert_fails(selection_set_time(&(struct selection){ 0 }, bad[i]), "give FROM:TO");
	assert_fails(selection_set_time(&(struct selection){ 0 }, "3:2"), "does not end after");
}

static const char *during(struct sketch *sketch, const char *range)
{
	assert_ok(selection_set_time(&sketch->selection, range));
	return sketch_rows(sketch, SYMBOLS);
}

static void ranges_are_rounded_to_slices(void **state)
{
	scoped(sketch) sketch = sketch_begin();

	(void)state;
	sketch.profile->description.runs.items->duration_ns = 1000 * NS_PER_MS;
	sketch_event(&sketch, cpu_clock);
	sketch_samples(&sketch, "first", 1);
	sketch.time_ms = 16;
	sketch_samples(&sketch, "second", 2);
	sketch.time_ms = 992;
	sketch_samples(&sketch, "last", 3);
	assert_string_equal(during(&sketch, ":23ms"), "1        100.000  first\n");
	assert_string_equal(during(&sketch, "8ms:0.5"), "2        100.000  second\n");
	assert_string_equal(sketch_notes(&sketch),
			    "--time covers 0.016 s to 0.496 s of the run's 1.000 s, as samples are "
			    "kept in slices of 16 ms\n");
	assert_string_equal(during(&sketch, "30ms:31ms"), "2        100.000  second\n");
	assert_string_equal(during(&sketch, "1ms:2ms"), "1        100.000  first\n");
	assert_string_equal(during(&sketch, ":1ms"), "1        100.000  first\n");
	assert_string_equal(during(&sketch, "0.5:1"), "3        100.000  last\n");
	assert_string_equal(during(&sketch, "0.9999:"), "3        100.000  last\n");
	assert_contains(during(&sketch, "1:"), "no samples fell in that range of time");
	assert_contains(during(&sketch, "2:3"), "lasted 1.000 s");
	sketch.profile->description.recordings.items->source = "OProfile";
	assert_contains(during(&sketch, ":1"), "OProfile did not keep the times");
}

static void add_thread(struct sketch *sketch, const char *name, uint32_t tid, const char *stack,
		       uint64_t samples)
{
	sketch->context.thread_name = name;
	sketch->context.pid = tid == NO_INDEX ? NO_INDEX : 7;
	sketch->context.tid = tid;
	sketch_samples(sketch, stack, samples);
}

static void threads_by_name(void **state)
{
	scoped(sketch) sketch = sketch_begin();
	struct query_options options = { .view = VIEW_SYMBOLS,
					 .by = DIMENSION(THREAD),
					 .threshold = 20 };

	(void)state;
	sketch_event(&sketch, faults);
	add_thread(&sketch, "io", NO_INDEX, "read", 10);
	add_thread(&sketch, "worker", NO_INDEX, "work", 81);
	add_thread(&sketch, "worker", NO_INDEX, "read", 9);
	assert_contains(sketch_text(&sketch, options), "\n\nThread worker: 90 samples (90.00%)\n"
						       "samples  %        symbol name\n"
						       "81       90.0000  work\n"
						       "\nThread io: 10 samples (10.00%)\n"
						       "samples  %        symbol name\n"
						       "10       100.000  read\n");
	options.global_percent = true;
	assert_string_equal(sketch_rows(&sketch, options), "Thread worker: 90 samples (90.00%)\n"
							   "81       81.0000  work\n");
	assert_string_equal(sketch_tsv(&sketch, OPTIONS(.by = DIMENSION(THREAD))),
			    "event\tsamples\tweight\tpercent\tapplication\timage\tthread\ttid\n"
			    "page-faults\t90\t90\t90.0000\tapp\tapp\tworker\t\n"
			    "page-faults\t10\t10\t10.0000\tapp\tapp\tio\t\n");
}

static void threads_by_id(void **state)
{
	scoped(sketch) sketch = sketch_begin();

	(void)state;
	sketch_event(&sketch, faults);
	add_thread(&sketch, "pool", 8, "work", 50);
	add_thread(&sketch, "pool", 9, "work", 30);
	add_thread(&sketch, "app", 10, "work", 15);
	sketch.time_ms = 1;
	add_thread(&sketch, "renamed", 10, "work", 5);
	assert_contains(sketch_tsv(&sketch, OPTIONS(.by = DIMENSION(THREAD))),
			"\t50.0000\tapp\tapp\tpool/8\t8\n"
			"page-faults\t30\t30\t30.0000\tapp\tapp\tpool/9\t9\n"
			"page-faults\t20\t20\t20.0000\tapp\tapp\trenamed\t10\n");
	assert_contains(
		sketch_rows(&sketch, OPTIONS(.by = DIMENSION(THREAD), .merge = MERGE_APPLICATIONS)),
		"       20 20.0000 renamed/10\n"
		"\t       20 100.000 app\n");
	assert_contains(
		sketch_tsv(&sketch, OPTIONS(.by = DIMENSION(THREAD), .merge = MERGE_THREADS)),
		"\t80.0000\tapp\tapp\tpool\t\n");
}

static void a_small_thread_among_many_stacks_has_its_tree(void **state)
{
	scoped(sketch) sketch = sketch_begin();

	(void)state;
	sketch_event(&sketch, faults);
	sketch.context.quality = STACK_COMPLETE;
	for (int i = 0; i < 1000; i++) {
		autofree char *stack = xasprintf("main;f%d;work", i);

		add_thread(&sketch, "busy", 8, stack, 1);
	}
	add_thread(&sketch, "small", 9, "main;f1;work", 3);
	add_thread(&sketch, "small", 9, "main;f1;read", 1);
	assert_contains(sketch_rows(&sketch, OPTIONS(.view = VIEW_TREE, .inclusive = true,
						     .by = DIMENSION(THREAD))),
			"4         100.000  0              0    f1\n"
			"3         75.0000  3        75.0000    |- work\n"
			"1         25.0000  1        25.0000    `- read\n");
}

/* Later samples belong to it. */
static void add_rank(struct sketch *sketch, uint64_t rank, uint64_t rank_count)
{
	struct description *description = &sketch->profile->description;
	struct recording recording = {
		.job = "job", .rank = rank, .rank_count = rank_count, .finished = true
	};

	/* The first rank takes the place of the recording that a sketch begins with. */
	if (!*description->recordings.items->job) {
		vector_clear(&description->runs.items->tallies);
		description->recordings.count = description->runs.count = 0;
	}
	sketch_run(sketch)->recording = description_add_recording(description, &recording);
}

static void ranks_that_never_ran_a_function_count_as_zero(void **state)
{
	scoped(sketch) sketch = sketch_begin();
	struct query_options options = { .view = VIEW_SYMBOLS, .by = DIMENSION(RANK) };

	(void)state;
	sketch.context.quality = STACK_COMPLETE;
	for (uint64_t rank = 0; rank < 3; rank++) {
		add_rank(&sketch, rank, 4);
		sketch_event(&sketch, cpu_clock);
		sketch_samples(&sketch, "main;solve", rank == 1 ? 50 : 20);
	}
	sketch_samples(&sketch, "main;save", 10);
	assert_contains(
		sketch_text(&sketch, options),
		"samples  %        least ms     mean ms      greatest ms  in rank  symbol name\n"
		"90       90.0000  20.0         30.0         50.0         1        solve\n"
		"10       10.0000  0.0          3.3          10.0         2        save\n");
	assert_contains(sketch_notes(&sketch), "3 of the job's 4 ranks");
	assert_contains(sketch_tsv(&sketch, options),
			"\tsymbol\trank\tleast\tmean\tgreatest\tgreatest_rank\n"
			"cpu-clock\t20\t20000000\t20."
			"0000\tapp\tapp\tsolve\t0\t20000000\t30000000\t50000000\t1\n");
	options.inclusive = true;
	assert_contains(sketch_rows(&sketch, options),
			"20.0         33.3         50.0         1        main\n");

	add_rank(&sketch, 3, 4);
	assert_contains(sketch_rows(&sketch, options),
			"0.0          25.0         50.0         1        main\n");
	assert_string_equal(sketch_notes(&sketch), "");
	sketch_select(&sketch, "rank:0,2");
	assert_contains(sketch_rows(&sketch, options),
			"20.0         25.0         30.0         2        main\n");
	sketch_select(&sketch, "rank:9");
	assert_contains(sketch_rows(&sketch, options), "there are samples for 0, 1, 2");
}

enum {
	SLICE_MS = 16,
	RANKS = 3
};

/* Of the first event, in all and as each selection should find them. */
struct truth {
	uint64_t all;
	uint64_t early;
	uint64_t of_rank_1;
	uint64_t on_cpu_0;
	uint64_t in_library;
};

static void add_random_samples(struct sketch *sketch, uint64_t *seed, uint64_t rank,
			       struct truth *truth)
{
	static const char *const frames[] = { "f0",	     "f0+8",	  "f1",
					      "f1#2",	     "@x",	  "?+1",
					      "kallsyms!f2", "[jit]!?+5", "/lib/a.so!f1" };
	static const char *const threads[] = { "a", "b", "" };
	scoped(buffer) stack = { 0 };
	uint64_t samples = 1 + random_next(seed) % 5;
	size_t frame = 0;

	sketch->application = random_next(seed) % 2 ? "/bin/app" : "/bin/other";
	sketch->period = 1 + random_next(seed) % 1000;
	sketch->time_ms = SLICE_MS * (random_next(seed) % 60);
	sketch->context.event = random_next(seed) % 3 == 0;
	sketch->context.thread_name = threads[random_next(seed) % ARRAY_SIZE(threads)];
	sketch->context.tid = rank ? random_next(seed) % 4 : NO_INDEX;
	sketch->context.pid = rank ? sketch->context.tid / 2 : NO_INDEX;
	sketch->context.cpu = random_next(seed) % 2;
	sketch->context.quality = STACK_COMPLETE + random_next(seed) % 3;
	for (uint64_t depth = 1 + random_next(seed) % 6; depth; depth--) {
		frame = random_next(seed) % ARRAY_SIZE(frames);
		buffer_printf(&stack, "%s%s", frames[frame], depth > 1 ? ";" : "");
	}
	sketch_samples(sketch, buffer_text(&stack), samples);
	if (sketch->context.event)
		return;
	truth->all += samples;
	truth->early += sketch->time_ms < 496 ? samples : 0;
	truth->of_rank_1 += rank == 1 ? samples : 0;
	truth->on_cpu_0 += sketch->context.cpu == 0 ? samples : 0;
	truth->in_library += frame == ARRAY_SIZE(frames) - 1 ? samples : 0;
}

static uint64_t record_total(struct sketch *sketch, struct query_options options)
{
	const char *text = sketch_json(sketch, options);
	owned(json_object) document = json_parse(text, strlen(text));
	struct json_object *rows = json_member(document, "rows");
	uint64_t total = 0;

	for (size_t i = 0; i < json_length(rows); i++)
		if (strcmp(json_get_text(json_item(rows, i), "event"), cpu_clock.name) == 0)
			total += json_get_u64(json_item(rows, i), "samples");
	return total;
}

/* Every row above the functions is the sum of its parts. */
static uint64_t owner_total(struct sketch *sketch, struct query_options options)
{
	owned(analysis) analysis = sketch_analysis(sketch);
	scoped(table) table = { 0 };
	uint64_t total = 0;
	owned(error) nothing = query_owner_table(analysis, &sketch->selection, &options, &table);

	for (size_t i = 0; !nothing && i < table.columns.count; i++) {
		if (strcmp(table.columns.items[i].event.label, cpu_clock.name) != 0)
			continue;
		vector_for_each(row, &table.rows)
			total += (*row)->self[i].samples;
		vector_for_each(row, &table.storage) {
			uint64_t parts = 0;

			vector_for_each(part, &(*row)->parts)
				parts += (*part)->self[i].samples;
			if ((*row)->key.symbol == NO_INDEX)
				assert_int_equal(parts, (*row)->self[i].samples);
		}
	}
	return total;
}

static void check_views(struct sketch *sketch, unsigned merge, uint64_t expected)
{
	for (enum view view = VIEW_IMAGES; view <= VIEW_TREE; view++) {
		struct query_options options = { .view = view,
						 .merge = merge,
						 .inclusive = view == VIEW_TREE };

		assert_int_equal(record_total(sketch, options), expected);
		if (view != VIEW_IMAGES && view != VIEW_TREE)
			assert_int_equal(owner_total(sketch, options), expected);
		options.by = DIMENSION(THREAD);
		assert_int_equal(record_total(sketch, options), expected);
	}
	for (int inclusive = 0; inclusive < 2; inclusive++)
		assert_int_equal(
			record_total(sketch, OPTIONS(.view = VIEW_SYMBOLS, .by = DIMENSION(RANK),
						     .merge = merge, .inclusive = inclusive)),
			expected);
}

static void every_division_has_the_same_total(void **state)
{
	static const unsigned merges[] = { 0, MERGE_APPLICATIONS, MERGE_THREADS, ~0U };
	uint64_t seed = 7;

	(void)state;
	for (uint64_t round = 0; round < 12; round++) {
		scoped(sketch) sketch = sketch_begin();
		unsigned merge = merges[round % ARRAY_SIZE(merges)];
		struct truth truth = { 0 };

		for (uint64_t rank = 0; rank < RANKS; rank++) {
			add_rank(&sketch, rank, RANKS);
			vector_last(&sketch.profile->description.runs)->duration_ns = NS_PER_SECOND;
			sketch_event(&sketch, cpu_clock);
			sketch_event(&sketch, faults);
			for (uint64_t i = 0; i <= round; i++)
				add_random_samples(&sketch, &seed, rank, &truth);
		}
		assert_true(truth.all > 0);
		check_views(&sketch, merge, truth.all);
		assert_ok(selection_set_time(&sketch.selection, ":0.5"));
		check_views(&sketch, merge, truth.early);
		assert_ok(selection_set_time(&sketch.selection, "0.5:"));
		check_views(&sketch, merge, truth.all - truth.early);
		sketch_select(&sketch, "rank:1");
		check_views(&sketch, merge, truth.of_rank_1);
		sketch_select(&sketch, "cpu:0");
		check_views(&sketch, merge, truth.on_cpu_0);
		sketch_select(&sketch, "lib-image:a.so");
		check_views(&sketch, merge, truth.in_library);
		sketch_select(&sketch, "image-exclude:a.so");
		check_views(&sketch, merge, truth.all - truth.in_library);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(times_as_people_type_them),
		cmocka_unit_test(ranges_are_rounded_to_slices),
		cmocka_unit_test(threads_by_name),
		cmocka_unit_test(threads_by_id),
		cmocka_unit_test(a_small_thread_among_many_stacks_has_its_tree),
		cmocka_unit_test(ranks_that_never_ran_a_function_count_as_zero),
		cmocka_unit_test(every_division_has_the_same_total),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
