/* What only OProfile's users ask for: its titles and order, arcs, differences and XML. */
#include "support/profile_sketch.h"
#include "support/test.h"
#include "xperf/oprofile/conventions.h"
#include "xperf/oprofile/share_changes.h"
#include "xperf/present/text/text.h"

#define OPTIONS(...) ((struct query_options){ .conventions = oprofile_conventions, __VA_ARGS__ })
#define RULE "-------------------------------------------------------------------------------\n"

static const struct profile_event faults = { .name = "page-faults", .config = 2, .period = 1 };

static void titles_change_only_when_two_would_be_the_same(void **state)
{
	scoped(sketch) sketch = sketch_begin();
	struct profile_event event = { .name = "cpu_clk_unhalted", .period = 100000 };

	(void)state;
	sketch_event(&sketch, event);
	sketch_samples(&sketch, "f", 1);
	sketch_event(&sketch, faults);
	assert_contains(sketch_text(&sketch, OPTIONS()),
			"\ncpu_clk_unhalt...|    page-faults:1|\n");
	assert_contains(sketch_text(&sketch, OPTIONS(.view = VIEW_SYMBOLS)),
			" count 1\nsamples  %");
	event.config = event.unit_mask = 1;
	sketch_event(&sketch, event);
	assert_contains(sketch_text(&sketch, OPTIONS()),
			"\n..._unhalted:0x00|    page-faults:1|..._unhalted:0x01|\n");
}

static void one_axis_sorted_by_its_first_column(void **state)
{
	scoped(sketch) sketch = sketch_begin();

	(void)state;
	sketch_event(&sketch, faults);
	sketch.context.cpu = 0;
	sketch_samples(&sketch, "early", 1);
	sketch.context.cpu = 1;
	sketch_samples(&sketch, "late", 9);
	assert_string_equal(sketch_rows(&sketch, OPTIONS(.view = VIEW_SYMBOLS)),
			    "1        100.000  0              0  early\n"
			    "0              0  9        100.000  late\n");
	sketch_event(&sketch, (struct profile_event){ .name = "other", .period = 1 });
	assert_contains(sketch_rows(&sketch, OPTIONS()), "differ by event and by CPU");
	assert_string_equal(sketch_rows(&sketch, OPTIONS(.merge = MERGE_CPUS)),
			    "       10 100.000         0       0 app\n");
}

static struct sketch with_arcs(void)
{
	struct sketch sketch = sketch_begin();

	sketch_event(&sketch, faults);
	sketch_samples(&sketch, "work", 40);
	sketch_samples(&sketch, "/lib/c.so!copy", 60);
	sketch_arc(&sketch, "main", "work", 95);
	sketch_arc(&sketch, "rare", "work+1", 2);
	sketch_arc(&sketch, "rare+4", "work", 3);
	sketch_arc(&sketch, "work+8", "/lib/c.so!copy", 60);
	return sketch;
}

static void calls_from_arcs(void **state)
{
	scoped(sketch) sketch = with_arcs();

	(void)state;
	selection_add_symbols(&sketch.selection.symbols, "work");
	assert_string_equal(sketch_rows(&sketch, OPTIONS(.view = VIEW_CALLS)),
			    RULE "  5         5.0000  app                      rare\n"
				 "  95       95.0000  app                      main\n"
				 "40       40.0000  app                      work\n"
				 "  60       60.0000  c.so                     copy\n"
				 "  40       40.0000  app                      work [self]\n" RULE);
	assert_null(
		strstr(sketch_rows(&sketch, OPTIONS(.view = VIEW_CALLS, .threshold = 6)), "rare"));
	sketch.selection.own_image_only = true;
	assert_contains(sketch_rows(&sketch, OPTIONS(.view = VIEW_CALLS)),
			"  95       95.0000  main\n40       100.000  work\n");
	assert_contains(sketch_rows(&sketch, OPTIONS(.view = VIEW_TREE, .inclusive = true)),
			"OProfile kept only pairs");
	assert_contains(sketch_rows(&sketch, OPTIONS(.view = VIEW_CALLS, .inclusive = true)),
			"use -c alone");
	sketch_folded(&sketch);
	assert_contains(sketch_notes(&sketch), "OProfile kept only pairs");
}

static void calls_in_xml(void **state)
{
	scoped(sketch) sketch = with_arcs();

	(void)state;
	selection_add_symbols(&sketch.selection.symbols, "work");
	assert_contains(
		sketch_xml(&sketch, OPTIONS(.view = VIEW_CALLS)),
		"</setup>\n\n<binary  name=\"/bin/app\">\n<count>\n40</count>\n"
		"<symbol  idref=\"0\">\n<callers>\n"
		"<symbol  idref=\"1\">\n<count>\n5</count>\n</symbol>\n"
		"<symbol  idref=\"2\">\n<count>\n95</count>\n</symbol>\n"
		"</callers>\n<callees>\n<module  name=\"/lib/c.so\">\n"
		"<symbol  idref=\"3\">\n<count>\n60</count>\n</symbol>\n</module>\n"
		"<module  name=\"/bin/app\">\n"
		"<symbol  idref=\"0\" self=\"true\">\n<count>\n40</count>\n</symbol>\n</module>\n"
		"</callees>\n<count>\n40</count>\n</symbol>\n</binary>\n");
}

static void names_in_xml_stay_text(void **state)
{
	scoped(sketch) sketch = sketch_begin();

	(void)state;
	sketch_event(&sketch, faults);
	sketch_samples(&sketch, "a\"/><b&\x01\n\xff\xef\xbf\xbf\xc3\xa9", 1);
	assert_contains(sketch_xml(&sketch, OPTIONS(.view = VIEW_SYMBOLS)),
			" name=\"a&quot;/&gt;&lt;b&amp;\\x01\\x0a\\xff\\xef\\xbf\\xbf\xc3\xa9\" ");
}

/* The caller frees the result. */
static char *differences(struct sketch *before, struct sketch *after, double threshold)
{
	struct query_options options = OPTIONS(.view = VIEW_SYMBOLS);
	owned(analysis) old_analysis = sketch_analysis(before);
	owned(analysis) new_analysis = sketch_analysis(after);
	scoped(table) older = { 0 };
	scoped(table) newer = { 0 };
	char *text = NULL;
	size_t size;

	assert_ok(query_table(old_analysis, &before->selection, &options, &older));
	assert_ok(query_table(new_analysis, &after->selection, &options, &newer));

	owned(error) err = table_compare(&older, &newer, threshold);

	if (err)
		return error_line(err);

	FILE *out = open_memstream(&text, &size);

	render_text(out, &(struct report){ .table = &newer, .with_header = true });
	fclose(out);
	return text;
}

static void differences_are_relative_changes_of_share(void **state)
{
	scoped(sketch) before = sketch_begin();
	scoped(sketch) after = sketch_begin();

	(void)state;
	sketch_event(&before, faults);
	sketch_samples(&before, "shrank", 50);
	sketch_samples(&before, "same", 25);
	sketch_samples(&before, "grew", 10);
	sketch_samples(&before, "gone", 15);
	sketch_event(&after, faults);
	sketch_samples(&after, "new", 10);
	sketch_samples(&after, "grew", 60);
	sketch_samples(&after, "same", 50);
	sketch_samples(&after, "shrank", 80);

	autofree char *all = differences(&before, &after, 0);
	autofree char *large = differences(&before, &after, 21);

	assert_contains(all, "samples  %        diff %    symbol name\n"
			     "80       40.0000  -20.0000  shrank\n"
			     "60       30.0000  +200.0000 grew\n"
			     "50       25.0000        0   same\n"
			     "15       ---      ---       gone\n"
			     "10        5.0000  +++       new\n");
	assert_contains(large, "name\n60       30.0000  +200.0000 grew\n15       ---");
	sketch_event(&after, (struct profile_event){ .name = "other", .period = 1 });

	autofree char *refusal = differences(&before, &after, 0);

	assert_contains(refusal, "do not have the same columns");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(titles_change_only_when_two_would_be_the_same),
		cmocka_unit_test(one_axis_sorted_by_its_first_column),
		cmocka_unit_test(calls_from_arcs),
		cmocka_unit_test(calls_in_xml),
		cmocka_unit_test(names_in_xml_stay_text),
		cmocka_unit_test(differences_are_relative_changes_of_share),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
