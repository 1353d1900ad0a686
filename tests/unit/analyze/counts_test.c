#include "support/test.h"
#include "xperf/analyze/metrics/count_ratios.h"
#include "xperf/present/text/counts.h"

#define EVENT(typed, ...) .requested = (typed), .name = (typed), .mask_name = "", __VA_ARGS__
#define CYCLES EVENT("cycles", .is_cycles = true)
#define INSTRUCTIONS EVENT("inst_retired", .type = PERF_TYPE_RAW, .config = 0xc0)

static void
assert_rendered(void (*render)(FILE *, const struct count_table *, const struct count_heading *),
		const struct count_table *table, uint64_t interval_ns, const char *expected)
{
	struct count_heading heading = { .subject = "app\033",
					 .interval_ns = interval_ns,
					 .unix_ns = 1798197668567 * NS_PER_MS };
	autofree char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	render(out, table, &heading);
	fclose(out);
	assert_string_equal(text, expected);
}

static void the_table_is_in_ocounts_layout(void **state)
{
	struct event_spec items[] = { { CYCLES },
				      { INSTRUCTIONS },
				      { EVENT("r1", .type = PERF_TYPE_RAW) } };
	struct event_list events = { items, .count = ARRAY_SIZE(items) };
	scoped(count_table) table = count_table_begin(&events, SPLIT_NONE, false);

	(void)state;
	count_table_add(&table, 0,
			(struct reading[]){ { 1000000, 8, 8 }, { 500000, 8, 2 }, { 0, 8, 0 } });
	count_table_end_run(&table, 1800 * NS_PER_MS);
	assert_rendered(render_counts_text, &table, 0,
			"\nEvents were actively counted for 1.8 seconds.\n"
			"Event counts (scaled) for app\\x1b:\n"
			"\tEvent              Count                    % time counted\n"
			"\tcycles             1,000,000                100.00\n"
			"\tinst_retired       2,000,000                25.00\n"
			"\tr1                 0                        Event not counted\n"
			"Ratios:\n"
			"\t2.00 instructions per cycle (an estimate: its events were not on the "
			"counters together)\n");
}

static void add_three_cpus(struct count_table *table)
{
	count_table_add(table, 0, &(struct reading){ 100, 10, 10 });
	count_table_add(table, 2, &(struct reading){ 10, 10, 5 });
	count_table_add(table, 3, &(struct reading){ 0, 0, 0 }); /* nothing ran there */
	count_table_end_run(table, 10);
}

static void each_place_is_scaled_by_its_own_share(void **state)
{
	struct event_list events = { &(struct event_spec){ CYCLES }, .count = 1 };
	scoped(count_table) together = count_table_begin(&events, SPLIT_NONE, false);
	scoped(count_table) apart = count_table_begin(&events, SPLIT_BY_CPU, false);

	(void)state;
	add_three_cpus(&together);
	add_three_cpus(&apart);
	assert_rendered(render_counts_brief, &together, NS_PER_MS,
			"\ntimestamp,1798197668.567\ncycles,120,75.00\n");
	assert_rendered(render_counts_brief, &apart, 500 * NS_PER_MS,
			"\ntimestamp,1798197668.5\n"
			"0,cycles,100,100.00\n2,cycles,20,50.00\n3,cycles,0,100.00\n");
}

static void a_small_spread_survives_among_large_counts(void **state)
{
	static const uint64_t base = UINT64_C(1000000000000);
	struct event_list events = { &(struct event_spec){ CYCLES }, .count = 1 };
	scoped(count_table) table = count_table_begin(&events, SPLIT_NONE, false);

	(void)state;
	for (uint64_t run = 0; run < 3; run++) {
		count_table_add(&table, 0, &(struct reading){ base + 10 * run, 1, 1 });
		count_table_end_run(&table, 100 * run);
	}
	/* A run in which it never got a counter says nothing about the count. */
	count_table_add(&table, 0, &(struct reading){ 0, 1, 0 });
	count_table_end_run(&table, 100);
	assert_int_equal(count_row_mean(table.rows.items), base + 10);
	assert_int_equal(table.rows.items->least, base);
	assert_int_equal(table.rows.items->most, base + 20);
	assert_float_equal(count_row_deviation(table.rows.items), 10, 0.001);
	assert_int_equal(count_table_duration_ns(&table), 100);
}

static void only_like_is_related_to_like(void **state)
{
	struct event_spec pairs[][2] = {
		{ { CYCLES }, { EVENT("instructions", .config = 1, .exclude_kernel = true) } },
		{ { CYCLES },
		  { .name = "inst_retired", .mask_name = "x87", .type = PERF_TYPE_RAW } },
		{ { EVENT("cpu-clock", .type = PERF_TYPE_SOFTWARE, .is_cycles = true) },
		  { INSTRUCTIONS } },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		struct event_list events = { pairs[i], .count = 2 };
		scoped(count_table) table = count_table_begin(&events, SPLIT_NONE, true);
		scoped(ratio_list) ratios = { 0 };

		count_table_add(&table, 0, (struct reading[]){ { 5, 1, 1 }, { 7, 1, 1 } });
		count_table_end_run(&table, 1);
		count_table_ratios(&table, &ratios);
		assert_int_equal(ratios.count, 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_table_is_in_ocounts_layout),
		cmocka_unit_test(each_place_is_scaled_by_its_own_share),
		cmocka_unit_test(a_small_spread_survives_among_large_counts),
		cmocka_unit_test(only_like_is_related_to_like),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
