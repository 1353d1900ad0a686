/* What a stop by ptrace counts for. */
#include "../../../src/collect/ptrace/weigh.h"
#include "support/test.h"

#define US NS_PER_US
#define TICK (2000 * US)

static void only_time_on_a_cpu_counts(void **state)
{
	static const struct {
		const char *name;
		uint64_t turns, waited_us, ran_us, since_us, missed_us;
		bool follows_call, by_us;
		uint64_t weight_us;
	} cases[] = {
		{ "on another CPU", 0, 0, 3000, 30, 0, true, false, 2000 },
		{ "preempted by us", 1, 80, 3000, 50, 0, true, true, 2000 },
		{ "preempted by us, and then kept waiting", 1, 9020, 3900, 9000, 8000, false, true,
		  2000 },
		{ "waiting since before the tick", 1, 1500, 0, 100, 0, false, true, 0 },
		{ "just woken on another CPU", 1, 40, 0, 60, 0, true, false, 0 },
		{ "in a long call", 0, 0, 11000, 10500, 10000, true, false, 12000 },
		{ "asleep in the kernel, where it cannot stop", 1, 10, 100, 50000, 48000, true,
		  true, 2000 },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct weight parts = weigh_stop(&(struct stop_facts){
			.before = { 7, 8, 9 },
			.after = { 7 + cases[i].ran_us * US, 8 + cases[i].waited_us * US,
				   9 + cases[i].turns },
			.since_tick_ns = cases[i].since_us * US,
			.tick_ns = TICK,
			.missed_ns = cases[i].missed_us * US,
			.follows_call = cases[i].follows_call,
			.may_be_preempted_by_us = cases[i].by_us });
		uint64_t weight = parts.sampled_ns + parts.measured_ns;

		if (weight != cases[i].weight_us * US)
			fail_msg("%s: %d us", cases[i].name, (int)(weight / US));
	}
}

static void a_long_call_on_our_cpu_keeps_what_it_ran_after_a_wait(void **state)
{
	struct stop_facts facts = {
		.after = { .running_ns = 3 * TICK, .waiting_ns = 2 * TICK, .turns = 1 },
		.since_tick_ns = 3 * TICK,
		.tick_ns = TICK,
		.missed_ns = 3 * TICK,
		.follows_call = true,
		.shares_our_cpu = true
	};

	(void)state;
	assert_int_equal(weigh_stop(&facts).measured_ns, 3 * TICK);
	facts.shares_our_cpu = false;
	assert_int_equal(weigh_stop(&facts).measured_ns, TICK);
}

static uint64_t calibrated(uint64_t counted, uint64_t sampled, uint64_t measured)
{
	const struct calibration so_far = { counted * TICK, { sampled * TICK, measured * TICK } };

	return calibrated_weight(&so_far, (struct weight){ TICK, 5 * TICK }, TICK);
}

static void calibration_only_lowers_the_sampled_part(void **state)
{
	(void)state;
	assert_int_equal(calibrated(950, 0, 0), 6 * TICK);
	assert_int_equal(calibrated(450, 950, 0), 5 * TICK + TICK / 2);
	assert_int_equal(calibrated(1450, 950, 1000), 5 * TICK + TICK / 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_time_on_a_cpu_counts),
		cmocka_unit_test(a_long_call_on_our_cpu_keeps_what_it_ran_after_a_wait),
		cmocka_unit_test(calibration_only_lowers_the_sampled_part),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
