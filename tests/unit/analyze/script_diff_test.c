/* Which function of a script is which, after an edit or a move. */
#include "support/profile_sketch.h"
#include "support/test.h"
#include "xperf/analyze/diff/verdicts.h"
#include "xperf/base/text.h"
#include "xperf/profile/model/lines.h"

/* `functions` is frames between bars. An interpreter's has its file after a "#". */
static struct sketch sketch_of(const char *functions)
{
	struct sketch sketch = sketch_begin();
	scoped(string_list) frames = { 0 };

	sketch_event(&sketch, (struct profile_event){ .name = "faults", .period = 1 });
	text_split(functions, '|', &frames);
	vector_for_each(text, &frames) {
		const char *file = strchr(*text, '#');
		autofree char *stack = xasprintf("%s!%s", file ? "[python]" : "[jit]", *text);

		sketch_samples(&sketch, stack, 1000);

		const struct frame *frame = vector_last(&sketch.profile->frames);

		if (file)
			profile_add_line(sketch.profile,
					 &(struct stored_line){ frame->image, 1, frame->file_offset,
								1, file + 1 });
	}
	return sketch;
}

static void functions_go_by_name_and_file(void **state)
{
	static const struct {
		const char *sides[SIDES];
		const char *rows; /* each with its samples in thousands, in any order */
	} cases[] = {
		{ { "f /a.js:1:9|g /a.js:2:9", "f /a.js:2:9|g /a.js:3:9" },
		  "f /a.js 1 1|g /a.js 1 1" },
		{ { "JS:*f /a.js:1:9|JS:~f /a.js:1:9", "f /a.js:5:9" }, "f /a.js 2 1" },
		{ { "(anonymous) /a.js:2:9|(anonymous) /a.js:3:9|(anonymous) /a.js:1:1",
		    "(anonymous) /a.js:3:9" },
		  "(anonymous), all in /a.js 2 1|(top level) /a.js 1 0" },
		{ { "run /a.js:2:3|run /a.js:7:3", "run /a.js:7:3" }, "run, all in /a.js 2 1" },
		{ { "f /old/x/i.js:1:9|f /old/y/i.js:1:9", "f /new/y/i.js:2:9|f /new/x/i.js:1:9" },
		  "f /new/x/i.js 1 1|f /new/y/i.js 1 1" },
		{ { "m /p/m.js:1:9|f /p/x/i.js:1:9", "m /p/m.js:1:9|f /p/y/i.js:1:9" },
		  "m /p/m.js 1 1|f /p/x/i.js 1 0|f /p/y/i.js 0 1" },
		{ { "get size /my app/a.js:1:9", "get size /your app/a.js:4:9" },
		  "get size /your app/a.js 1 1" },
		{ { "py::f:/old/a.py", "py::f:/new/a.py" }, "py::f:/new/a.py 1 1" },
		{ { "<module>#/old/a.py|<module>#/old/b.py|P.parse#/old/b.py",
		    "<module>#/new/b.py|P.parse#/new/b.py" },
		  "<module> /old/a.py 1 0|<module> /new/b.py 1 1|P.parse 1 1" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		const struct file_search search = { 0 };
		scoped(string_list) notes = { 0 };
		scoped(string_list) expected = { 0 };
		scoped(sketch) before = sketch_of(cases[i].sides[OLD]);
		scoped(sketch) after = sketch_of(cases[i].sides[NEW]);
		owned(analysis) older = analysis_new(before.profile, &search, &notes);
		owned(analysis) newer = analysis_new(after.profile, &search, &notes);
		struct analysis *const analyses[SIDES] = { older, newer };
		struct diff_options options = { DEFAULT_LEAST_EFFECT, DEFAULT_DRIFT, 1 };
		scoped(diff) diff = { 0 };

		assert_null(query_diff(analyses, &before.selection, &(struct query_options){ 0 },
				       &options, &diff));
		vector_for_each(row, &diff.rows) {
			autofree char *text =
				xasprintf("%s %d %d", row->symbol, (int)(row->samples[OLD] / 1000),
					  (int)(row->samples[NEW] / 1000));

			assert_contains(cases[i].rows, text);
		}
		text_split(cases[i].rows, '|', &expected);
		assert_int_equal(diff.rows.count, expected.count);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(functions_go_by_name_and_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
