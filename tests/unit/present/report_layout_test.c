/* The exact text of the flat views. */
#include "support/profile_sketch.h"
#include "support/test.h"
#include "xperf/analyze/table/columns.h"

#define OPTIONS(...) ((struct query_options){ __VA_ARGS__ })
#define IMAGES OPTIONS(.view = VIEW_IMAGES)
#define SYMBOLS OPTIONS(.view = VIEW_SYMBOLS)

#define PREAMBLE                                         \
	"CPU: Test CPU, speed 2445.41 MHz (estimated)\n" \
	"Counted cpu-clock events (time) count 1000\n"

static const struct profile_event cpu_clock = { .requested = "cpu_clk_unhalted:100000",
						.name = "cpu-clock",
						.description = "time",
						.period = 1000,
						.is_cycles = true,
						.unit = UNIT_NANOSECONDS,
						.kind = EVENT_CPU_TIMER };
static const struct profile_event faults = { .name = "page-faults", .config = 2, .period = 1 };

static struct sketch one_program(void)
{
	struct sketch sketch = sketch_begin();

	sketch_event(&sketch, cpu_clock);
	sketch_samples(&sketch, "half+4", 40);
	sketch_samples(&sketch, "half+1", 10);
	sketch_samples(&sketch, "fifth", 20);
	sketch_samples(&sketch, "/lib/libc.so.6!memcpy", 29);
	sketch_samples(&sketch, "kallsyms!fault", 1);
	return sketch;
}

static void image_summary(void **state)
{
	scoped(sketch) sketch = one_program();

	(void)state;
	sketch.application = "/bin/ls";
	sketch_samples(&sketch, "main", 300);
	assert_string_equal(sketch_text(&sketch, IMAGES),
			    PREAMBLE "   cpu-clock:1000|\n"
				     "  samples|      %|\n"
				     "------------------\n"
				     "      300 75.0000 ls\n"
				     "      100 25.0000 app\n"
				     "\t   cpu-clock:1000|\n"
				     "\t  samples|      %|\n"
				     "\t------------------\n"
				     "\t       70 70.0000 app\n"
				     "\t       29 29.0000 libc.so.6\n"
				     "\t        1  1.0000 kallsyms\n");
	assert_contains(sketch_rows(&sketch, OPTIONS(.global_percent = true, .full_paths = true)),
			"\t       29  7.2500 /lib/libc.so.6\n");
	assert_string_equal(sketch_rows(&sketch, OPTIONS(.threshold = 30)),
			    "      300 75.0000 ls\n");
	sketch_samples(&sketch, "/lib/libc.so.6!memcpy", 100);
	assert_string_equal(
		sketch_rows(&sketch, OPTIONS(.merge = MERGE_APPLICATIONS, .threshold = 20)),
		"      300 60.0000 ls\n"
		"      129 25.8000 libc.so.6\n");
}

static void symbols_and_their_fields(void **state)
{
	scoped(sketch) sketch = one_program();

	(void)state;
	assert_string_equal(sketch_text(&sketch, SYMBOLS),
			    PREAMBLE "samples  %        image name               symbol name\n"
				     "50       50.0000  app                      half\n"
				     "29       29.0000  libc.so.6                memcpy\n"
				     "20       20.0000  app                      fifth\n"
				     "1         1.0000  kallsyms                 fault\n");
	assert_contains(
		sketch_text(&sketch,
			    OPTIONS(.view = VIEW_SYMBOLS, .accumulated = true, .threshold = 25)),
		"samples  cum. samples  %        cum. %     image name               symbol name\n"
		"50       50            50.0000  50.0000    app                      half\n"
		"29       79            29.0000  79.0000    libc.so.6                memcpy\n");
	sketch.selection.own_image_only = true;
	assert_contains(sketch_text(&sketch, OPTIONS(.view = VIEW_ADDRESSES, .vaddrs = true)),
			"vma      samples  %        symbol name\n"
			"00001000 50       71.4286  half\n"
			"  00001001 10       20.0000\n"
			"  00001004 40       80.0000\n"
			"00001100 20       28.5714  fifth\n"
			"  00001100 20       100.000\n");
	assert_contains(sketch_text(&sketch, OPTIONS(.view = VIEW_SYMBOLS, .sources = true)),
			"samples  %        linenr info                 symbol name\n"
			"50       71.4286  (no location information)   half\n");
	assert_contains(sketch_notes(&sketch), "/bin/app: the recorded file is not there");
	sketch.application = "/bin/ls";
	sketch_samples(&sketch, "main", 30);
	assert_contains(sketch_text(&sketch, SYMBOLS),
			"samples  %        app name                 symbol name\n"
			"50       50.0000  app                      half\n"
			"30       30.0000  ls                       main\n");
}

static void sorting(void **state)
{
	scoped(sketch) sketch = one_program();
	struct query_options options = { .view = VIEW_SYMBOLS, .threshold = 2 };

	(void)state;
	options.sort[options.sort_count++] = SORT_IMAGE;
	assert_string_equal(sketch_rows(&sketch, options),
			    "50       50.0000  app                      half\n"
			    "20       20.0000  app                      fifth\n"
			    "29       29.0000  libc.so.6                memcpy\n");
	options.sort[options.sort_count++] = SORT_SYMBOL;
	options.reverse = true;
	assert_string_equal(sketch_rows(&sketch, options),
			    "29       29.0000  libc.so.6                memcpy\n"
			    "50       50.0000  app                      half\n"
			    "20       20.0000  app                      fifth\n");
}

static void percentages_come_from_weights(void **state)
{
	scoped(sketch) sketch = sketch_begin();

	(void)state;
	sketch_event(&sketch, (struct profile_event){ .name = "cycles", .frequency = 4000 });
	sketch.period = 999999;
	sketch_samples(&sketch, "heavy", 1);
	sketch.period = 1;
	sketch_samples(&sketch, "light", 9);
	assert_contains(sketch_text(&sketch, SYMBOLS), " count 100000 on average\n"
						       "samples  %        symbol name\n"
						       "1        99.9991  heavy\n"
						       "9        9.0e-04  light\n");
	assert_string_equal(sketch_folded(&sketch), "app;heavy 999999\napp;light 9\n");
}

static void unnamed_code_stays_visible(void **state)
{
	scoped(sketch) sketch = sketch_begin();

	(void)state;
	sketch_event(&sketch, cpu_clock);
	sketch_samples(&sketch, "@a+8", 4);
	sketch_samples(&sketch, "?+1", 2);
	sketch_samples(&sketch, "?+2", 1);
	sketch_samples(&sketch, "[jit]!?+1", 1);
	sketch.build = 1;
	sketch_samples(&sketch, "[jit]!?+2", 1);
	sketch.application = "/bin/node";
	sketch_samples(&sketch, "[jit]!?+1", 1);
	assert_string_equal(
		sketch_rows(&sketch, SYMBOLS),
		"4        40.0000  app                      app                      app+0x1000\n"
		"3        30.0000  app                      app                      [unnamed in "
		"app]\n"
		"2        20.0000  [jit]                    app                      [jit]\n"
		"1        10.0000  [jit]                    node                     [jit]\n");
}

static void namesakes_add_up_only_across_builds(void **state)
{
	scoped(sketch) sketch = sketch_begin();

	(void)state;
	sketch_event(&sketch, cpu_clock);
	sketch_samples(&sketch, "helper#1", 3);
	sketch_samples(&sketch, "helper#2", 2);
	sketch_samples(&sketch, "main#1", 1);
	sketch.build = 1;
	sketch_samples(&sketch, "main#2", 4);
	assert_string_equal(sketch_rows(&sketch, SYMBOLS), "5        50.0000  main\n"
							   "3        30.0000  helper\n"
							   "2        20.0000  helper\n");
	assert_contains(sketch_notes(&sketch), "/bin/app stands for more than one build");
	assert_contains(sketch_rows(&sketch, OPTIONS(.view = VIEW_SYMBOLS, .vaddrs = true)),
			"00001200 1        10.0000  main\n");
	assert_string_equal(sketch_folded(&sketch), "app;helper 5\napp;main 5\n");
}

static void four_masks_have_four_titles(void **state)
{
	static const char *const masks[] = { "miss", "", "demand_data_rd_miss",
					     "demand_data_rd_hit" };
	scoped(sketch) sketch = sketch_begin();

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(masks); i++) {
		sketch_event(&sketch, (struct profile_event){ .name = "l2_rqsts",
							      .mask_name = masks[i],
							      .unit_mask = 0x30 + i,
							      .config = 0x3024 + (i << 8),
							      .period = 1000000 });
		sketch_samples(&sketch, "main", i + 1);
	}
	assert_contains(
		sketch_text(&sketch, IMAGES),
		"    l2_rqsts:miss|    l2_rqsts:0x31|...d_data_rd_miss|...nd_data_rd_hit|\n");
	assert_contains(
		sketch_text(&sketch, SYMBOLS),
		"l2_rqsts:miss     l2_rqsts:0x31     ...d_data_rd_miss ...nd_data_rd_hit\n"
		"samples  %        samples  %        samples  %        samples  %        sy");
	assert_contains(sketch_tsv(&sketch, IMAGES), "\nl2_rqsts:demand_data_rd_hit\t4\t");
	assert_string_equal(sketch_rows(&sketch, OPTIONS(.merge = MERGE_UNIT_MASKS)),
			    "       10 100.000 app\n");
	sketch_select(&sketch, "unit-mask:0x31,50");
	assert_string_equal(sketch_rows(&sketch, IMAGES),
			    "        2 100.000         3 100.000 app\n");
	sketch_select(&sketch, "event:L2_RQSTS:miss");
	assert_string_equal(sketch_rows(&sketch, IMAGES), "        1 100.000 app\n");
}

static void rates_share_a_column_unless_one_run_has_both(void **state)
{
	scoped(sketch) sketch = one_program();
	struct profile_event slower = cpu_clock;

	(void)state;
	slower.period = 3000;
	sketch_run(&sketch);
	sketch_event(&sketch, slower);
	sketch_samples(&sketch, "fifth", 100);
	assert_contains(sketch_text(&sketch, SYMBOLS),
			"count 2000 on average\nsamples  %        i");
	assert_contains(sketch_rows(&sketch, SYMBOLS), "120      80.0000  app ");
	sketch_event(&sketch, cpu_clock);
	assert_contains(sketch_text(&sketch, IMAGES), "   cpu-clock:1000|   cpu-clock:3000|\n");
}

static void add_task(struct sketch *sketch, uint32_t pid, uint32_t tid, uint32_t cpu,
		     uint64_t samples)
{
	sketch->context.pid = pid;
	sketch->context.tid = tid;
	sketch->context.cpu = cpu;
	sketch_samples(sketch, "main", samples);
}

static void one_axis_at_a_time(void **state)
{
	scoped(sketch) sketch = sketch_begin();

	(void)state;
	sketch_event(&sketch, cpu_clock);
	add_task(&sketch, 10, 11, 0, 1);
	add_task(&sketch, 10, 10, 1, 2);
	add_task(&sketch, 20, 20, 1, 4);
	assert_string_equal(sketch_text(&sketch, IMAGES),
			    PREAMBLE "Processes with a thread ID of 10\n"
				     "Processes with a thread ID of 11\n"
				     "Processes with a thread ID of 20\n"
				     "           tid:10|           tid:11|           tid:20|\n"
				     "  samples|      %|  samples|      %|  samples|      %|\n"
				     "------------------------------------------------------\n"
				     "        2 100.000         1 100.000         4 100.000 app\n");
	assert_contains(sketch_notes(&sketch), "CPUs are added up; use -m tgid");
	assert_contains(sketch_text(&sketch, OPTIONS(.merge = MERGE_THREADS)),
			"          tgid:10|          tgid:20|\n");
	assert_contains(sketch_text(&sketch, OPTIONS(.merge = MERGE_PROCESSES)),
			"Samples on CPU 0\nSamples on CPU 1\n");
	sketch_select(&sketch, "tgid:10 cpu:1");
	assert_string_equal(sketch_rows(&sketch, IMAGES), "        2 100.000 app\n");

	sketch_select(&sketch, "");
	sketch_event(&sketch, faults);
	add_task(&sketch, 10, 10, 1, 5);
	assert_string_equal(sketch_rows(&sketch, IMAGES),
			    "        7 100.000         5 100.000 app\n");
	assert_contains(sketch_notes(&sketch), "threads are added up; choose one event");
}

static void idle_threads_share_a_column(void **state)
{
	scoped(sketch) sketch = sketch_begin();

	(void)state;
	sketch_event(&sketch, cpu_clock);
	for (uint32_t tid = 1; tid <= AXIS_LIMIT + 2; tid++)
		add_task(&sketch, 1, tid, NO_INDEX, tid <= 2 ? 1 : 7);
	assert_contains(sketch_text(&sketch, IMAGES), "           tid:66|           others|\n");
	assert_contains(sketch_rows(&sketch, IMAGES), "7 100.000         2 100.000 app\n");
	assert_contains(sketch_notes(&sketch), "the 64 busiest of 66 threads");
}

static void specifications_select_or_say_what_exists(void **state)
{
	static const struct {
		const char *words;
		const char *expected;
	} cases[] = {
		{ "event:CPU-CLOCK image:app", "      100 100.000 app\n" },
		{ "event:CPU_CLK_UNHALTED /bin/ls", "        9 100.000 ls\n" },
		{ "event:CPU_CYCLES lib-image:*libc*", "       29 85.2941 app\n" },
		{ "event:cycles libc.so.6", "        5 14.7059 ls\n" },
		{ "count:1000 image-exclude:ls,kallsyms", "       99 100.000 app\n" },
		{ "event:page-*", "        3 100.000 ls\n" },
		{ "event:l2_rqsts", "not recorded: the profile holds cpu-clock, page-faults;" },
		{ "event:cycles,branches", "'branches' was not recorded" },
		{ "count:5", "cpu-clock (count:1000 unit-mask:0x00), page-faults (count:1 " },
		{ "image:vim", "there are samples for /bin/app, /bin/ls" },
		{ "image:ls lib-image:kallsyms", "samples for /bin/ls, /lib/libc.so.6" },
		{ "tid:7", "threads were not kept apart; record with -t" },
		{ "cpu:4294967295", "CPUs were not kept apart; record with -c" },
	};
	scoped(sketch) sketch = one_program();

	(void)state;
	sketch.application = "/bin/ls";
	sketch_samples(&sketch, "main", 4);
	sketch_samples(&sketch, "/lib/libc.so.6!memcpy", 5);
	sketch_event(&sketch, faults);
	sketch_samples(&sketch, "main", 3);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		sketch_select(&sketch, cases[i].words);
		assert_contains(sketch_rows(&sketch, IMAGES), cases[i].expected);
	}
	assert_fails(selection_add_word(&sketch.selection, "cpu:one"), "takes numbers");
	assert_fails(selection_add_word(&sketch.selection, "event:"), "empty value");
}

static void symbol_filters_recompute_shares(void **state)
{
	scoped(sketch) sketch = one_program();

	(void)state;
	sketch_samples(&sketch, "_Z3addii", 4);
	selection_add_symbols(&sketch.selection.symbols, "add(int, int)");
	assert_string_equal(sketch_rows(&sketch, SYMBOLS), "4        100.000  add(int, int)\n");
	sketch_select(&sketch, "");
	selection_add_symbols(&sketch.selection.symbols, "add,fault,half,fif");
	selection_add_symbols(&sketch.selection.excluded_symbols, "half");
	assert_string_equal(sketch_rows(&sketch, SYMBOLS),
			    "4        80.0000  app                      add(int, int)\n"
			    "1        20.0000  kallsyms                 fault\n");
	selection_add_symbols(&sketch.selection.excluded_symbols, "_Z3addii,fault");
	assert_contains(sketch_rows(&sketch, SYMBOLS), "error: no function with samples is left");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(image_summary),
		cmocka_unit_test(symbols_and_their_fields),
		cmocka_unit_test(sorting),
		cmocka_unit_test(percentages_come_from_weights),
		cmocka_unit_test(unnamed_code_stays_visible),
		cmocka_unit_test(namesakes_add_up_only_across_builds),
		cmocka_unit_test(four_masks_have_four_titles),
		cmocka_unit_test(rates_share_a_column_unless_one_run_has_both),
		cmocka_unit_test(one_axis_at_a_time),
		cmocka_unit_test(idle_threads_share_a_column),
		cmocka_unit_test(specifications_select_or_say_what_exists),
		cmocka_unit_test(symbol_filters_recompute_shares),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
