/* --focus, and the tree from the leaves up. */
#include <inttypes.h>

#include "support/profile_sketch.h"
#include "support/test.h"

static struct sketch program(void)
{
	struct sketch sketch = sketch_begin();

	sketch_event(&sketch, (struct profile_event){ .name = "cycles", .period = 10 });
	sketch.context.quality = STACK_COMPLETE;
	sketch_samples(&sketch, "main;parse;copy", 40);
	sketch_samples(&sketch, "main;parse;parse+1;copy+1", 10);
	sketch_samples(&sketch, "main+1;print;copy", 25);
	sketch_samples(&sketch, "main+1;print;parse;print+1", 15);
	sketch_samples(&sketch, "main+2", 4);
	sketch.context.quality = STACK_TRUNCATED;
	sketch_samples(&sketch, "copy", 6);
	return sketch;
}

/* Each row as "NAME INCLUSIVE/SELF", indented by its depth. */
static const char *describe(struct sketch *sketch, struct query_options options)
{
	owned(analysis) analysis = sketch_analysis(sketch);
	scoped(table) table = { 0 };
	owned(error) err = query_table(analysis, &sketch->selection, &options, &table);
	autofree char *failure = err ? error_line(err) : xstrdup("");

	buffer_clear(&sketch->output);
	buffer_printf(&sketch->output, "%s", failure);
	vector_for_each(entry, &table.rows) {
		const struct row *row = *entry;
		struct branch branch = options.view == VIEW_TREE ? table.branches.items[row->slot]
								 : (struct branch){ 0 };

		buffer_printf(&sketch->output, "%*s%s%s %" PRIu64 "/%" PRIu64 "\n",
			      (int)branch.depth, "",
			      row->kind == ROW_PRUNED ? "rest"
			      : *row->symbol	      ? row->symbol
						      : row->application,
			      branch.is_recursive ? "*" : "", row->inclusive->samples,
			      row->self->samples);
	}
	return buffer_text(&sketch->output);
}

static const char *callers(struct sketch *sketch, double threshold)
{
	sketch->selection.from_leaves = true;
	return describe(sketch, (struct query_options){ .view = VIEW_TREE,
							.inclusive = true,
							.threshold = threshold });
}

/* `second` may be NULL. */
static const char *focused(struct sketch *sketch, const char *first, const char *second)
{
	string_list_clear(&sketch->selection.focus);
	string_list_add(&sketch->selection.focus, "%s", first);
	if (second)
		string_list_add(&sketch->selection.focus, "%s", second);
	return describe(sketch, (struct query_options){ .view = VIEW_SYMBOLS });
}

static void callers_divide_each_functions_own_samples(void **state)
{
	scoped(sketch) sketch = program();

	(void)state;
	assert_string_equal(callers(&sketch, 0), "app 100/0\n"
						 " copy 81/81\n"
						 "  parse* 50/0\n"
						 "   main 50/0\n"
						 "  print 25/0\n"
						 "   main 25/0\n"
						 "  [truncated] 6/0\n"
						 " print 15/15\n"
						 "  parse 15/0\n"
						 "   print 15/0\n"
						 "    main 15/0\n"
						 " main 4/4\n");
	assert_string_equal(callers(&sketch, 30), "app 100/0\n"
						  " copy 81/81\n"
						  "  parse* 50/0\n"
						  "   main 50/0\n"
						  "  rest 31/0\n");
}

static void callers_can_start_at_any_function(void **state)
{
	scoped(sketch) sketch = program();

	(void)state;
	selection_add_symbols(&sketch.selection.symbols, "print");
	assert_string_equal(callers(&sketch, 0), "app 40/0\n"
						 " print 40/15\n"
						 "  main 25/0\n"
						 "  parse 15/0\n"
						 "   print 15/0\n"
						 "    main 15/0\n");
}

static void a_focus_keeps_whole_stacks_and_counts_each_once(void **state)
{
	scoped(sketch) sketch = program();

	(void)state;
	assert_string_equal(focused(&sketch, "parse", NULL), "copy 0/50\nprint 0/15\n");
	assert_contains(sketch_notes(&sketch), "--focus keeps 65 of 100 samples");
	assert_string_equal(focused(&sketch, "print", NULL), "copy 0/25\nprint 0/15\n");
	assert_string_equal(focused(&sketch, "p*", NULL), "copy 0/75\nprint 0/15\n");
	assert_string_equal(focused(&sketch, "parse,print", NULL), "copy 0/75\nprint 0/15\n");
	assert_string_equal(focused(&sketch, "parse", "print"), "print 0/15\n");
	assert_string_equal(focused(&sketch, "[truncated]", NULL), "copy 0/6\n");
}

static void a_focus_that_keeps_nothing_says_why(void **state)
{
	scoped(sketch) sketch = program();
	scoped(sketch) flat = sketch_begin();

	(void)state;
	assert_contains(focused(&sketch, "ars", NULL), "is called 'ars': these come close: parse");
	assert_contains(focused(&sketch, "main", "[truncated]"), "through main and [truncated]");
	sketch_event(&flat, (struct profile_event){ .name = "cycles", .period = 10 });
	sketch_samples(&flat, "main", 1);
	assert_contains(focused(&flat, "main", NULL), "--focus needs call stacks");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(callers_divide_each_functions_own_samples),
		cmocka_unit_test(callers_can_start_at_any_function),
		cmocka_unit_test(a_focus_keeps_whole_stacks_and_counts_each_once),
		cmocka_unit_test(a_focus_that_keeps_nothing_says_why),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
