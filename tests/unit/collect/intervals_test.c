/* The times between the ticks of ptrace sampling. */
#include "../../../src/collect/ptrace/intervals.h"
#include "support/test.h"
#include "xperf/base/hash.h"

#define PERIOD NS_PER_MS

enum {
	DRAWS = 20000
};

static struct intervals intervals_at_cost(uint64_t cost_ns)
{
	struct intervals intervals = { .period_ns = PERIOD, .crowded_period_ns = 2 * PERIOD };

	for (int i = 0; i < 60; i++)
		intervals_add_cost(&intervals, cost_ns);
	return intervals;
}

static void intervals_stay_random_whatever_a_tick_costs(void **state)
{
	static const struct {
		bool is_crowded;
		uint64_t cost_us, mean_us;
		unsigned percent_short; /* under seven eighths of the mean */
	} cases[] = {
		{ false, 50, 1000, 25 }, { false, 1200, 2400, 25 }, { false, 90000, 180000, 25 },
		{ true, 50, 2000, 58 },	 { true, 1200, 2400, 58 },  { true, 90000, 180000, 58 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct intervals intervals = intervals_at_cost(cases[i].cost_us * NS_PER_US);
		uint64_t mean_ns = cases[i].mean_us * NS_PER_US, total_ns = 0, short_ones = 0;

		for (uint64_t draw = 0; draw < DRAWS; draw++) {
			uint64_t interval_ns = intervals_draw(&intervals, cases[i].is_crowded,
							      hash_mix(hash_mix(0, draw), i));

			total_ns += interval_ns;
			short_ones += interval_ns < mean_ns / 8 * 7;
		}
		assert_in_range(intervals.mean_ns, mean_ns - 100, mean_ns);
		assert_in_range(total_ns / DRAWS, mean_ns / 100 * 97, mean_ns / 100 * 103);
		assert_in_range(100 * short_ones / DRAWS, cases[i].percent_short - 2,
				cases[i].percent_short + 2);
	}
}

static void a_suspended_tick_does_not_slow_the_next(void **state)
{
	struct intervals intervals = intervals_at_cost(50 * NS_PER_US);

	(void)state;
	intervals_add_cost(&intervals, 60 * NS_PER_SECOND);
	intervals_draw(&intervals, false, 0);
	assert_int_equal(intervals.mean_ns, PERIOD);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(intervals_stay_random_whatever_a_tick_costs),
		cmocka_unit_test(a_suspended_tick_does_not_slow_the_next),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
