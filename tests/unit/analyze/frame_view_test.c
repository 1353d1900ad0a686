/* Reports of programs whose stacks hold a language's frames beside native ones. */
#include "xperf/analyze/names/frame_view.h"

#include "support/profile_sketch.h"
#include "support/test.h"
#include "xperf/profile/model/lines.h"

static struct sketch sketch_with_stacks(void)
{
	struct sketch sketch = sketch_begin();

	sketch_event(&sketch, (struct profile_event){ .name = "faults", .period = 1 });
	sketch.context.quality = STACK_COMPLETE;
	return sketch;
}

static void each_view_keeps_its_frames(void **state)
{
	static const struct {
		const char *stored;
		const char *viewed[3]; /* mixed, language, native */
	} cases[] = {
		{ "main;eval;[python]!a;[python]!b", { "main;a;b", "a;b", "main;eval" } },
		{ "main;eval;[python]!a;sort;eval;[python]!key;add",
		  { "main;a;sort;key;add", "a;key", "main;eval;sort;eval;add" } },
		{ "eval;[python]!a;read;[waiting]![blocked: pipe]",
		  { "a;read;[blocked: pipe]", "a;[blocked: pipe]", "eval;read;[blocked: pipe]" } },
		{ "main;start_up", { "main;start_up", "main;start_up", "main;start_up" } },
		{ "main;[jit]!f;builtin;[jit]!?;[jit]!g;add",
		  { "main;f;builtin;[jit];g;add", "f;[jit];g", "main;f;builtin;[jit];g;add" } },
		{ "[jit]!call_stub;[jit]!code;[java]!run;[jit]!arraycopy",
		  { "call_stub;run;arraycopy", "run", "call_stub;code;arraycopy" } },
		{ "[jit]!code;[java]!a;[jit]!?;[jit]!code;[java]!c;[jit]!?",
		  { "a;[jit];c;[jit]", "a;[jit];c;[jit]", "code;[jit];code;[jit]" } },
		{ "eval;[python]!a;[jit]!?", { "a;[jit]", "a", "eval;[jit]" } },
		{ "[java]!alone", { "alone", "alone", "[jit]" } },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		for (enum frame_view view = FRAMES_MIXED; view <= FRAMES_NATIVE; view++) {
			scoped(sketch) sketch = sketch_with_stacks();
			autofree char *expected = xasprintf("app;%s 7\n", cases[i].viewed[view]);

			sketch_samples(&sketch, cases[i].stored, 7);
			frame_view_apply(sketch.profile, view);
			assert_string_equal(sketch_folded(&sketch), expected);
		}
	}
}

/* Adds a function with samples on its first line. */
static void sample_script(struct sketch *sketch, const char *name, const char *file,
			  uint64_t samples)
{
	sketch_samples(sketch, name, samples);

	const struct frame *frame = vector_last(&sketch->profile->frames);

	profile_add_line(sketch->profile,
			 &(struct stored_line){ frame->image, 12, frame->file_offset, 1, file });
}

static void namesakes_are_told_apart_by_their_files(void **state)
{
	scoped(sketch) sketch = sketch_with_stacks();

	(void)state;
	sample_script(&sketch, "[python]!<module>#1", "/src/tool.py", 1);
	sample_script(&sketch, "[python]!<module>#2", "/lib/json/__init__.py", 2);
	sample_script(&sketch, "[python]!run#1", "/src/tool.py", 10);
	sample_script(&sketch, "[python]!run#2", "/src/tool.py", 20);
	sample_script(&sketch, "[python]!run#3", "/src/other.py", 67);

	const char *rows = sketch_rows(
		&sketch, (struct query_options){ .view = VIEW_SYMBOLS, .sources = true });

	assert_string_equal(
		rows, "67       67.0000  other.py:12                 [python]                 run\n"
		      "30       30.0000  tool.py:12                  [python]                 run\n"
		      "2         2.0000  __init__.py:12              [python]                 "
		      "<module> (json/__init__.py)\n"
		      "1         1.0000  tool.py:12                  [python]                 "
		      "<module> (tool.py)\n");
}

static void the_hint_names_the_language_view(void **state)
{
	static const struct {
		const char *other; /* beside 100 samples in a Python function */
		const char *application;
		uint64_t samples;
		enum frame_view view;
		const char *hint;
	} cases[] = {
		{ "add", "/bin/app", 300, FRAMES_MIXED, "75.0% of the samples of Python programs" },
		{ "add", "/bin/app", 30, FRAMES_MIXED, NULL },
		{ "add", "/bin/app", 300, FRAMES_NATIVE, NULL },
		{ "add", "/bin/cc1", 300, FRAMES_MIXED, NULL },
		{ "[waiting]![blocked: pipe]", "/bin/app", 300, FRAMES_MIXED, NULL },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		scoped(sketch) sketch = sketch_with_stacks();
		scoped(string_list) notes = { 0 };

		sketch_samples(&sketch, "[python]!f", 100);
		sketch.application = cases[i].application;
		sketch_samples(&sketch, cases[i].other, cases[i].samples);
		frame_view_add_hint(sketch.profile, cases[i].view, &notes);
		assert_int_equal(notes.count, cases[i].hint != NULL);
		if (cases[i].hint)
			assert_contains(notes.items[0], cases[i].hint);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_view_keeps_its_frames),
		cmocka_unit_test(the_hint_names_the_language_view),
		cmocka_unit_test(namesakes_are_told_apart_by_their_files),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
