/* The views of call stacks, and what holds across all views and formats. */
#include "support/profile_sketch.h"
#include "support/test.h"
#include "xperf/base/json.h"
#include "xperf/base/text.h"

#define OPTIONS(...) ((struct query_options){ __VA_ARGS__ })
#define CALLS OPTIONS(.view = VIEW_CALLS)
#define INCLUSIVE OPTIONS(.view = VIEW_SYMBOLS, .inclusive = true)
#define TREE(percent) OPTIONS(.view = VIEW_TREE, .inclusive = true, .threshold = (percent))

#define RULE "-------------------------------------------------------------------------------\n"

static struct sketch with_stacks(void)
{
	struct sketch sketch = sketch_begin();

	sketch_event(&sketch, (struct profile_event){ .name = "cycles", .period = 10 });
	sketch.context.quality = STACK_COMPLETE;
	return sketch;
}

static struct sketch split(void)
{
	struct sketch sketch = with_stacks();

	sketch_samples(&sketch, "main;half", 50);
	sketch_samples(&sketch, "main+1;inner;three_tenths", 30);
	sketch_samples(&sketch, "main+1;inner+1;fifth", 15);
	sketch_samples(&sketch, "main+1;inner+2", 5);
	return sketch;
}

static void callers_and_callees(void **state)
{
	scoped(sketch) sketch = split();

	(void)state;
	assert_string_equal(sketch_rows(&sketch, OPTIONS(.view = VIEW_CALLS, .threshold = 40)), RULE
			    "  50       100.000  main\n"
			    "50       50.0000  half\n"
			    "  50       100.000  half [self]\n" RULE "  50       100.000  main\n"
			    "5         5.0000  inner\n"
			    "  30       60.0000  three_tenths\n"
			    "  15       30.0000  fifth\n"
			    "  5        10.0000  inner [self]\n" RULE "0              0  main\n"
			    "  50       50.0000  half\n"
			    "  50       50.0000  inner\n"
			    "  0              0  main [self]\n" RULE);
	selection_add_symbols(&sketch.selection.symbols, "fifth");
	assert_string_equal(
		sketch_tsv(&sketch, CALLS),
		"event\tsamples\tweight\tpercent\tapplication\timage\tsymbol\t"
		"inclusive_samples\tinclusive_weight\tinclusive_percent\t"
		"caller_image\tcaller\n"
		"cycles\t15\t150\t15.0000\tapp\tapp\tfifth\t15\t150\t15.0000\tapp\tinner\n");
}

static void inclusive_figures(void **state)
{
	scoped(sketch) sketch = split();

	(void)state;
	assert_contains(sketch_text(&sketch, INCLUSIVE),
			"inclusive %        self     %        symbol name\n"
			"100       100.000  0              0  main\n"
			"50        50.0000  50       50.0000  half\n"
			"50        50.0000  5         5.0000  inner\n"
			"30        30.0000  30       30.0000  three_tenths\n"
			"15        15.0000  15       15.0000  fifth\n");
}

static void tree_is_pruned_and_can_start_anywhere(void **state)
{
	scoped(sketch) sketch = split();

	(void)state;
	sketch_samples(&sketch, "main;half;a", 8);
	sketch_samples(&sketch, "main;b;deeper", 8);
	sketch_samples(&sketch, "main;c", 9);
	assert_string_equal(sketch_rows(&sketch, TREE(10)),
			    "125       100.000  0              0  app\n"
			    "125       100.000  0              0   main\n"
			    "58        46.4000  50       40.0000   |- half\n"
			    "50        40.0000  5         4.0000   |- inner\n"
			    "30        24.0000  30       24.0000   |  |- three_tenths\n"
			    "15        12.0000  15       12.0000   |  `- fifth\n"
			    "17        13.6000                     `- [2 smaller callees]\n");
	selection_add_symbols(&sketch.selection.symbols, "b");
	assert_string_equal(sketch_rows(&sketch, TREE(0)),
			    "8          6.4000  0              0  app\n"
			    "8          6.4000  0              0   b\n"
			    "8          6.4000  8         6.4000    deeper\n");
	sketch_select(&sketch, "");
	selection_add_symbols(&sketch.selection.symbols, "absent");
	assert_contains(sketch_rows(&sketch, TREE(0)), "error: no function");
	assert_contains(sketch_rows(&sketch, CALLS), "error: no function");
}

static void recursion_counts_once(void **state)
{
	scoped(sketch) sketch = with_stacks();

	(void)state;
	sketch_samples(&sketch, "main;fib;fib;fib+1;fib", 6);
	sketch_samples(&sketch, "main;even;odd;even;odd", 4);
	assert_string_equal(sketch_rows(&sketch, INCLUSIVE),
			    "10        100.000  0              0  main\n"
			    "6         60.0000  6        60.0000  fib\n"
			    "4         40.0000  4        40.0000  odd\n"
			    "4         40.0000  0              0  even\n");
	assert_contains(sketch_rows(&sketch, CALLS), "  6        100.000  main\n"
						     "  6        100.000  fib\n"
						     "6        60.0000  fib\n");
	assert_contains(sketch_rows(&sketch, CALLS), RULE "  4        100.000  even\n"
							  "4        40.0000  odd\n");
	assert_contains(sketch_rows(&sketch, TREE(0)),
			"6         60.0000  6        60.0000   |- fib [recursive]\n");
	assert_contains(sketch_folded(&sketch), "app;main;fib;fib;fib;fib 6\n");
}

static void cut_stacks_have_their_own_root(void **state)
{
	scoped(sketch) sketch = with_stacks();

	(void)state;
	sketch_samples(&sketch, "walk;leaf;kallsyms!fault", 3);
	sketch.context.quality = STACK_TRUNCATED;
	sketch_samples(&sketch, "walk;leaf;kallsyms!fault", 1);
	assert_string_equal(sketch_folded(&sketch), "app;[truncated];walk;leaf;fault_[k] 1\n"
						    "app;walk;leaf;fault_[k] 3\n");
	assert_contains(
		sketch_rows(&sketch, INCLUSIVE),
		"1         25.0000  0              0                           [truncated]\n");
}

static void flat_profiles_say_how_to_get_stacks(void **state)
{
	scoped(sketch) sketch = with_stacks();

	(void)state;
	sketch.context.quality = STACK_FLAT;
	sketch_samples(&sketch, "leaf", 1);
	assert_contains(sketch_rows(&sketch, CALLS), "has none; record with -g");
	assert_string_equal(sketch_folded(&sketch), "app;leaf 1\n");
	assert_contains(sketch_notes(&sketch), "record with -g");
	sketch.context.quality = STACK_INFERRED;
	sketch_samples(&sketch, "main;leaf", 3);
	assert_contains(sketch_rows(&sketch, INCLUSIVE),
			"3         75.0000  0              0  main");
	assert_contains(sketch_notes(&sketch), "25.0% of the samples were recorded without -g");
}

static void export_keeps_events_apart(void **state)
{
	scoped(sketch) sketch = with_stacks();

	(void)state;
	sketch_samples(&sketch, "main", 2);
	sketch_event(&sketch, (struct profile_event){ .name = "page-faults", .period = 1 });
	sketch_samples(&sketch, "main", 7);
	assert_string_equal(sketch_folded(&sketch), "app;main 2\n");
	assert_contains(sketch_notes(&sketch), "exporting only cycles");
	sketch_select(&sketch, "event:page-faults");
	assert_string_equal(sketch_folded(&sketch), "app;main 7\n");
}

/* Quadratic work or recursion would not get through this. */
static void very_deep_stacks(void **state)
{
	scoped(sketch) sketch = with_stacks();
	struct profile *profile = sketch.profile;

	(void)state;
	sketch_samples(&sketch, "even;odd", 1);

	struct count count = profile->counts.items[0];

	for (int depth = 1; depth < 100000; depth++) {
		count.callers = profile_stack(profile, count.callers, count.frame);
		count.frame = !count.frame;
		profile_count(profile, &count);
	}
	assert_string_equal(sketch_rows(&sketch, INCLUSIVE),
			    "100000    100.000  50000    50.0000  even\n"
			    "100000    100.000  50000    50.0000  odd\n");
	assert_contains(sketch_rows(&sketch, CALLS), "  99999    99.9990  odd\n");
	assert_contains(sketch_rows(&sketch, TREE(99.9)), "99901     99.9010  1 ");
}

static void hostile_names_stay_text(void **state)
{
	scoped(sketch) sketch = with_stacks();

	(void)state;
	sketch.application = "/tmp/a;b\n\x1b[2J";
	sketch_samples(&sketch, "%s\t\\t\"\xff\r\\;x 9\nfake_[k]", 1);
	assert_string_equal(sketch_folded(&sketch),
			    "a:b\\x0a\\x1b[2J;%s\\x09\\t\"\\xff\\x0d:x 9\\x0afake_(k) 1\n");
	assert_string_equal(sketch_rows(&sketch, OPTIONS(.view = VIEW_IMAGES)),
			    "        1 100.000 a;b\\x0a\\x1b[2J\n");
	assert_string_equal(sketch_rows(&sketch, OPTIONS(.view = VIEW_SYMBOLS)),
			    "1        100.000  %s\\x09\\t\"\\xff\\x0d;x 9\\x0afake_[k]\n");
	assert_string_equal(sketch_tsv(&sketch, OPTIONS(.view = VIEW_SYMBOLS)),
			    "event\tsamples\tweight\tpercent\tapplication\timage\tsymbol\n"
			    "cycles\t1\t10\t100.0000\ta;b\\n\\x1b[2J\ta;b\\n\\x1b[2J\t"
			    "%s\\t\\\\t\"\\xff\\x0d;x 9\\nfake_[k]\n");

	const char *text = sketch_json(&sketch, OPTIONS(.view = VIEW_SYMBOLS));
	owned(json_object) document = json_parse(text, strlen(text));

	assert_string_equal(json_get_text(json_item(json_member(document, "rows"), 0), "symbol"),
			    "%s\t\\t\"\\xff\r;x 9\nfake_[k]");
}

/* What the generator put in, counted with no help from the code under test. */
struct truth {
	uint64_t samples;
	uint64_t weight;
	uint64_t through_f0;
};

static void add_random_stack(struct sketch *sketch, uint64_t *seed, struct truth *truth)
{
	static const char *const frames[] = {
		"f0",  "f0+1", "f1",	       "f2#1",	      "f2#2",	   "@u",
		"?+1", "?+2",  "/lib/a.so!f1", "kallsyms!f2", "[jit]!?+5",
	};
	scoped(buffer) stack = { 0 };
	uint64_t samples = 1 + random_next(seed) % 5;
	bool through_f0 = false;

	sketch->application = random_next(seed) % 2 ? "/bin/app" : "/usr/bin/app";
	sketch->build = random_next(seed) % 2;
	sketch->period = 1 + random_next(seed) % 1000;
	sketch->context.pid = random_next(seed) % 2;
	sketch->context.tid = random_next(seed) % 4;
	sketch->context.quality = STACK_COMPLETE + random_next(seed) % 3;
	for (uint64_t depth = 1 + random_next(seed) % 9; depth; depth--) {
		size_t frame = random_next(seed) % ARRAY_SIZE(frames);

		through_f0 |= frame < 2;
		buffer_printf(&stack, "%s%s", frames[frame], depth > 1 ? ";" : "");
	}
	sketch_samples(sketch, buffer_text(&stack), samples);
	truth->samples += samples;
	truth->weight += samples * sketch->period;
	truth->through_f0 += through_f0 ? samples : 0;
}

static void check_records(struct sketch *sketch, struct query_options options,
			  const struct truth *truth)
{
	const char *text = sketch_json(sketch, options);
	owned(json_object) document = json_parse(text, strlen(text));
	struct json_object *rows = json_member(document, "rows");
	struct truth found = { 0 };

	for (size_t i = 0; i < json_length(rows); i++) {
		struct json_object *row = json_item(rows, i);
		const char *symbol = json_get_text(row, "symbol");

		found.samples += json_get_u64(row, "samples");
		found.weight += json_get_u64(row, "weight");
		if (symbol && strcmp(symbol, "f0") == 0)
			found.through_f0 += json_get_u64(row, "inclusive_samples");
		assert_true(json_get_u64(row, "inclusive_samples") <= truth->samples);
	}
	assert_int_equal(found.samples, truth->samples);
	assert_int_equal(found.weight, truth->weight);
	if (options.inclusive && options.view == VIEW_SYMBOLS)
		assert_int_equal(found.through_f0, truth->through_f0);
}

static void check_columns(struct sketch *sketch, struct query_options options,
			  const struct truth *truth)
{
	owned(analysis) analysis = sketch_analysis(sketch);
	scoped(table) table = { 0 };
	uint64_t samples = 0;

	assert_ok(query_table(analysis, &sketch->selection, &options, &table));
	for (size_t i = 0; i < table.columns.count; i++) {
		double percent = 0;

		vector_for_each(row, &table.rows) {
			samples += (*row)->self[i].samples;
			percent += (*row)->self[i].percent;
		}
		assert_float_equal(percent, 100, 0.001);
	}
	assert_int_equal(samples, truth->samples);
}

static uint64_t folded_total(struct sketch *sketch)
{
	scoped(string_list) lines = { 0 };
	uint64_t total = 0;

	text_split(sketch_folded(sketch), '\n', &lines);
	vector_for_each(line, &lines)
		if (**line)
			total += strtoull(strrchr(*line, ' '), NULL, 10);
	return total;
}

static void every_view_has_the_same_total(void **state)
{
	const struct query_options views[] = {
		OPTIONS(.view = VIEW_IMAGES),
		OPTIONS(.view = VIEW_SYMBOLS),
		OPTIONS(.view = VIEW_ADDRESSES),
		INCLUSIVE,
		CALLS,
		TREE(0),
	};

	(void)state;
	for (uint64_t round = 0; round < 40; round++) {
		scoped(sketch) sketch = sketch_begin();
		struct truth truth = { 0 };
		uint64_t seed = round;

		sketch_event(&sketch, (struct profile_event){ .name = "cycles", .frequency = 99 });
		for (uint64_t i = 0; i <= round * 2; i++)
			add_random_stack(&sketch, &seed, &truth);
		for (size_t i = 0; i < ARRAY_SIZE(views); i++) {
			struct query_options options = views[i];

			options.merge = round % 3 ? 0 : MERGE_APPLICATIONS;
			check_records(&sketch, options, &truth);
			check_columns(&sketch, options, &truth);
		}
		assert_int_equal(folded_total(&sketch), truth.weight);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(callers_and_callees),
		cmocka_unit_test(inclusive_figures),
		cmocka_unit_test(tree_is_pruned_and_can_start_anywhere),
		cmocka_unit_test(recursion_counts_once),
		cmocka_unit_test(cut_stacks_have_their_own_root),
		cmocka_unit_test(flat_profiles_say_how_to_get_stacks),
		cmocka_unit_test(export_keeps_events_apart),
		cmocka_unit_test(very_deep_stacks),
		cmocka_unit_test(hostile_names_stay_text),
		cmocka_unit_test(every_view_has_the_same_total),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
