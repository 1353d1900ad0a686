/* One analysis answers many queries, while its profile grows, just as fresh ones would. */
#include "support/profile_sketch.h"
#include "support/test.h"
#include "xperf/oprofile/conventions.h"

#define ROUNDS 12

static const struct profile_event events[] = {
	{ .name = "cpu-clock",
	  .period = NS_PER_MS,
	  .unit = UNIT_NANOSECONDS,
	  .kind = EVENT_CPU_TIMER },
	{ .name = "page-faults", .period = 10, .config = 2 },
};

static const struct question {
	const char *(*format)(struct sketch *sketch, struct query_options options);
	struct query_options options;
	const char *words;
	const char *symbols;
} questions[] = {
	{ sketch_text, { .view = VIEW_IMAGES }, "", NULL },
	{ sketch_text, { .view = VIEW_SYMBOLS, .sources = true, .inlines = true }, "", NULL },
	{ sketch_text, { .view = VIEW_SYMBOLS }, "", NULL },
	{ sketch_text, { .view = VIEW_SYMBOLS, .full_paths = true }, "event:page-faults", NULL },
	{ sketch_text, { .view = VIEW_ADDRESSES, .vaddrs = true }, "tid:11", NULL },
	{ sketch_text, { .view = VIEW_CALLS }, "cpu:0,7", "f1" },
	{ sketch_text, { .view = VIEW_TREE, .inclusive = true }, "", "f2" },
	{ sketch_tsv, { .view = VIEW_SYMBOLS, .by = DIMENSION(THREAD) }, "", NULL },
	{ sketch_json, { .view = VIEW_SYMBOLS, .inclusive = true }, "lib-image:lib1.so", NULL },
	{ sketch_xml, { .view = VIEW_SYMBOLS }, "", NULL },
};

/* The table and its notes. The caller frees them. */
static char *ask(struct sketch *sketch, const struct question *question)
{
	sketch_select(sketch, question->words);
	if (question->symbols)
		selection_add_symbols(&sketch->selection.symbols, question->symbols);

	autofree char *table = xstrdup(question->format(sketch, question->options));

	return xasprintf("%s%s", table, sketch_notes(sketch));
}

static void assert_same_as_fresh(struct sketch *sketch, const struct question *question)
{
	autofree char *answer = ask(sketch, question);
	struct analysis *kept = take(sketch->analysis);
	autofree char *fresh = ask(sketch, question);

	sketch->analysis = kept;
	assert_string_equal(answer, fresh);
}

/* Adds to old counts and makes new ones, with new images, builds, functions, threads, runs and
 * events. A second function of one name changes what the first is added up with. */
static void grow(struct sketch *sketch, unsigned round, uint64_t *seed)
{
	if (round % 4 == 0) {
		description_add_recording(
			&sketch->profile->description,
			&(struct recording){ .command = "app", .launched = true });
		sketch_run(sketch)->recording = sketch->profile->description.recordings.count - 1;
		sketch_event(sketch, events[round / 4 % 2]);
	}
	for (int i = 0; i < 30; i++) {
		unsigned choice = random_next(seed);
		unsigned limit = round + 2;
		autofree char *stack = xasprintf("main;f%u;/lib/lib%u.so!%s%u", choice % limit,
						 choice / 16 % limit,
						 choice & 1 << 8   ? "_Z1gi#"
						 : choice & 1 << 9 ? "?+"
								   : "h",
						 choice / 1024 % limit);

		sketch->context.quality = choice & 1 << 16 ? STACK_COMPLETE : STACK_TRUNCATED;
		sketch->context.pid = 10;
		sketch->context.tid = 10 + (choice >> 17) % limit;
		sketch->context.cpu = choice >> 24 & 1;
		sketch->build = round > ROUNDS / 2 && choice & 1 << 25;
		sketch_samples(sketch, "main;f1", 1);
		sketch_samples(sketch, stack, 1 + (choice >> 28));
	}
}

static void a_growing_profile_gives_what_a_fresh_analysis_does(void **state)
{
	scoped(sketch) sketch = sketch_begin();
	uint64_t seed = 1;

	(void)state;
	sketch.analysis = sketch_analysis(&sketch);
	assert_contains(sketch_text(&sketch, questions[0].options), "the profile has no samples");
	for (unsigned round = 0; round < ROUNDS; round++) {
		grow(&sketch, round, &seed);
		analysis_profile_grew(sketch.analysis);
		for (size_t i = 0; i < ARRAY_SIZE(questions); i++)
			assert_same_as_fresh(&sketch, &questions[i]);
	}
	for (size_t i = 0; i < ARRAY_SIZE(questions); i++) {
		autofree char *answer = ask(&sketch, &questions[i]);

		assert_null(strstr(answer, "error: "));
	}
}

static void a_query_does_not_change_the_next(void **state)
{
	scoped(sketch) sketch = sketch_begin();
	uint64_t seed = 2;

	(void)state;
	for (unsigned round = 0; round < ROUNDS; round++)
		grow(&sketch, round, &seed);
	for (size_t first = 0; first < ARRAY_SIZE(questions); first++) {
		for (size_t next = 0; next < ARRAY_SIZE(questions); next++) {
			struct question unusual = questions[first];

			if (next % 2)
				unusual.options.conventions = oprofile_conventions;
			analysis_free(sketch.analysis);
			sketch.analysis = sketch_analysis(&sketch);
			free(ask(&sketch, &unusual));
			assert_same_as_fresh(&sketch, &questions[next]);
		}
	}
}

static void queries_share_what_is_costly(void **state)
{
	scoped(sketch) sketch = sketch_begin();
	owned(analysis) analysis = sketch_analysis(&sketch);
	const struct query_options options = { .view = VIEW_SYMBOLS, .demangle = DEMANGLE_NORMAL };
	scoped(table) first = { 0 };
	scoped(table) second = { 0 };

	(void)state;
	sketch_event(&sketch, events[0]);
	sketch_samples(&sketch, "_Z1gi", 1);
	assert_ok(query_table(analysis, &sketch.selection, &options, &first));
	assert_ok(query_table(analysis, &sketch.selection, &options, &second));
	assert_string_equal(first.rows.items[0]->symbol, "g(int)");
	assert_ptr_equal(first.rows.items[0]->symbol, second.rows.items[0]->symbol);
	assert_ptr_equal(first.events.items[0].label, second.events.items[0].label);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_growing_profile_gives_what_a_fresh_analysis_does),
		cmocka_unit_test(a_query_does_not_change_the_next),
		cmocka_unit_test(queries_share_what_is_costly),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
