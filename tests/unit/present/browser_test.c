/* What the browser draws after which keys. */
#include "xperf/present/tui/browser.h"

#include <locale.h>
#include <wchar.h>

#include "support/profile_sketch.h"
#include "support/test.h"
#include "xperf/base/hash.h"
#include "xperf/present/tui/keys.h"
#include "xperf/profile/model/waits.h"

#define BACK "\033"

struct desk {
	struct sketch sketch;
	struct query_options options;
	struct string_list warnings;
	struct analysis *analysis;
	struct browser *browser;
	struct canvas canvas;
	struct buffer text;
};

static void desk_clear(struct desk *desk)
{
	browser_free(desk->browser);
	analysis_free(desk->analysis);
	canvas_clear(&desk->canvas);
	buffer_clear(&desk->text);
	sketch_clear(&desk->sketch);
}

static void draw(struct desk *desk, int width, int height)
{
	canvas_resize(&desk->canvas, width, height);
	browser_draw(desk->browser, &desk->canvas, EFFORT_ALL);
}

/* Two static functions are called copy, and one thread has a name that reads like a pattern. */
static void desk_open(struct desk *desk)
{
	struct sketch *sketch = &desk->sketch;

	*sketch = sketch_begin();
	sketch->profile->description.runs.items[0].duration_ns = 4 * NS_PER_SECOND;
	sketch_event(sketch, (struct profile_event){ .name = "cycles", .period = 10 });
	sketch->context.quality = STACK_COMPLETE;
	sketch->context.thread_name = "worker";
	sketch_samples(sketch, "main;parse;copy", 50);
	sketch->time_ms = 2048;
	sketch_samples(sketch, "main;print;copy#2", 25);
	sketch->context.thread_name = "w*";
	sketch_samples(sketch, "main;print;parse;print+1", 15);
	sketch->context.labels =
		profile_label(sketch->profile, NO_LABELS, LABEL_STATE, STATE_BLOCKED "lock");
	sketch_samples(sketch, "main;\033[2J名e\xcc\x81\xff", 10);
	sketch_event(sketch, (struct profile_event){ .name = "faults", .config = 1, .period = 1 });
	sketch_samples(sketch, "main;allocate", 7);
	desk->analysis = sketch_analysis(sketch);
	desk->browser = browser_new(&(struct browser_input){ .selection = &sketch->selection,
							     .options = &desk->options,
							     .warnings = &desk->warnings });
	browser_show(desk->browser, desk->analysis);
	draw(desk, 80, 24);
}

/* The screen, with no bars and with each run of spaces as one. */
static const char *after(struct desk *desk, const char *keys)
{
	for (; *keys; keys++) {
		browser_press(desk->browser, *keys);
		draw(desk, 80, 24);
	}
	buffer_clear(&desk->text);
	for (int i = 0, last = 0; i < 80 * 24; i++) {
		int code = (int)desk->canvas.cells[i].code;

		code = code >= L'█' && code <= L'▏' ? ' ' : code;
		if (code && (code != ' ' || last != ' '))
			buffer_printf(&desk->text, "%lc", (wint_t)code);
		last = code;
	}
	return buffer_text(&desk->text);
}

static void each_pane_has_the_querys_figures(void **state)
{
	scoped(desk) desk = { 0 };

	(void)state;
	desk_open(&desk);
	assert_contains(after(&desk, ""),
			"50.0% 50.0% copy app 25.0% 25.0% copy app 15.0% 40.0% print");
	assert_contains(after(&desk, ""), "\\x1b[2J名e\\u0301\\xff");
	assert_contains(after(&desk, "s"), "100.0% main app 65.0% parse");
	assert_contains(after(&desk, "2"),
			"▾ main 50.0% ├▾ parse 50.0% 50.0% │ copy 40.0% ├▾ print");
	assert_contains(after(&desk, "j\n"), "├▸ parse 40.0% ├▾ print");
	assert_contains(after(&desk, "3jl"), "├▾ copy 25.0% │▾ print 25.0% │ main 15.0% ├▸ print");
	assert_contains(after(&desk, "4"), "main 100.0% parse 50.0% print 40.0%");
	assert_contains(after(&desk, "jl\n"), "main 100.0% print 40.0% copy 25.0% parse 15.0%");
	assert_contains(after(&desk, "c"), "it recurses");
	assert_contains(after(&desk, ""),
			"37.5% ← parse app 100.0% ← main app ● print 40.0% of all");
}

static void namesakes_stay_apart(void **state)
{
	scoped(desk) desk = { 0 };

	(void)state;
	desk_open(&desk);
	assert_contains(after(&desk, "j\n"), "100.0% ← print app ● copy 25.0% of all");
	assert_contains(after(&desk, "f"), "250 cycles · 25 samples");
}

static void choices_narrow_and_are_undone_in_turn(void **state)
{
	static const char *const steps[][2] = {
		{ "t", "75.0% worker" },
		{ "jj\n", "250 cycles · 25 samples" },
		{ "Sjj-", "150 cycles · 15 samples" },
		{ BACK, "250 cycles · 25 samples" },
		{ "u", "1,000 cycles · 100 samples" },
		{ "T2:\n", "500 cycles · 50 samples" },
		{ "/parse\nf", "150 cycles · 15 samples" },
		{ "uej\n", "7 faults · 7 samples" },
		{ BACK BACK, "focus parse" },
		{ "uT\thhhhhhhhhhhhhhhhhhhhhhhhhhhhhhhhhhhhhhhh\n", "500 cycles · 50 samples" },
		{ "Tx9y\n", "that is no range" },
	};
	scoped(desk) desk = { 0 };

	(void)state;
	desk_open(&desk);
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++)
		assert_contains(after(&desk, steps[i][0]), steps[i][1]);
}

static void any_keys_in_any_window_draw_only_text(void **state)
{
	static const char letters[] = "1234567jjjkhlgGcafuiestPST/nN+-?\t\n\n\033\177 p\xc3";
	static const int widths[] = { 80, 1, 7, 30, 200, 0 };
	scoped(desk) desk = { 0 };

	(void)state;
	desk_open(&desk);
	for (uint64_t i = 0; i < 6000; i++) {
		uint64_t random = hash_mix(1, i);

		browser_press(desk.browser,
			      random % 7 ? (uint8_t)letters[(random >> 8) % strlen(letters)]
					 : PRESS_UP + (int)((random >> 8) % 10));
		desk.canvas.is_ascii = i / 500 % 2;
		if (i % 100 == 0)
			browser_show(desk.browser, i % 700 ? desk.analysis : NULL);
		draw(&desk, widths[i / 50 % ARRAY_SIZE(widths)], (int)((random >> 20) % 16));
		for (int j = 0; j < desk.canvas.width * desk.canvas.height; j++) {
			uint32_t code = desk.canvas.cells[j].code;
			bool ends_wide = j % desk.canvas.width &&
					 wcwidth((wchar_t)desk.canvas.cells[j - 1].code) == 2;

			assert_true(ends_wide ? !code : wcwidth((wchar_t)code) > 0);
			assert_true(code < 0x80 || !desk.canvas.is_ascii);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_pane_has_the_querys_figures),
		cmocka_unit_test(namesakes_stay_apart),
		cmocka_unit_test(choices_narrow_and_are_undone_in_turn),
		cmocka_unit_test(any_keys_in_any_window_draw_only_text),
	};

	setlocale(LC_CTYPE, "C.UTF-8");
	return cmocka_run_group_tests(tests, NULL, NULL);
}
