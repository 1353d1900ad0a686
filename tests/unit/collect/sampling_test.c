/* The arithmetic behind true shares: periods, overlap, and the recorder's log of notes. */
#include <math.h>

#include "../../../src/collect/recorder/note_log.h"
#include "../../../src/collect/stream/overlap.h"
#include "support/test.h"
#include "xperf/collect/pmu/negotiate.h"
#include "xperf/events/beat.h"

#define MS NS_PER_MS
#define US NS_PER_US

/* In points: how far out the share of a part of the cycle can be, wherever that part starts. */
static double worst_error(uint64_t period_ns, double cycle_ns, unsigned samples)
{
	enum {
		PARTS = 100
	};
	unsigned hits[PARTS] = { 0 };
	double excess = 0, least = 0, most = 0;

	for (unsigned i = 0; i < samples; i++)
		hits[(int)(fmod((double)(i * period_ns), cycle_ns) / cycle_ns * PARTS)]++;
	for (unsigned i = 0; i < PARTS; i++) {
		excess += 100.0 * hits[i] / samples - 100.0 / PARTS;
		least = fmin(least, excess);
		most = fmax(most, excess);
	}
	return most - least;
}

static void no_chosen_period_beats_with_a_round_cycle(void **state)
{
	static const unsigned rates[] = { 10,  49,   50,   60,	 99,   100,  200,  250,	  500,	997,
					  999, 1000, 1024, 2000, 4000, 5000, 8000, 10000, 20000 };
	static const double cycles_us[] = { 50,	  100,	 125,	   200,		250,  500,
					    1000, 1500,	 2000,	   2500,	3000, 4000,
					    5000, 10000, 1e6 / 60, 128e3 / 44.1 };

	(void)state;
	assert_true(worst_error(MS, MS, 2000) > 90);
	for (size_t i = 0; i <= ARRAY_SIZE(rates); i++) {
		uint64_t asked =
			NS_PER_SECOND / (i < ARRAY_SIZE(rates) ? rates[i] : DEFAULT_FREQUENCY);
		uint64_t period = i < ARRAY_SIZE(rates) ? period_off_beat(asked) : asked;

		assert_in_range(period, asked, asked + asked * 6 / 100);
		assert_int_equal(period_beats_with(period), 0);
		for (size_t j = 0; j < ARRAY_SIZE(cycles_us); j++)
			if (worst_error(period, 1000 * cycles_us[j], 2000) > 5)
				fail_msg("%d ns beats with %g us", (int)period, cycles_us[j]);
	}
}

static void round_periods_are_at_risk(void **state)
{
	(void)state;
	assert_int_equal(period_beats_with(MS), MS);
	assert_int_equal(period_beats_with(MS + 1), MS);
	assert_int_equal(period_beats_with(3 * MS), 2 * MS);
	assert_int_equal(period_beats_with(50 * US), 100 * US);
}

/* Each CPU runs for `on_ns` of every `cycle_ns`, the second `shift_ns` after the first. */
static uint64_t overlap_in_a_second(uint64_t on_ns, uint64_t cycle_ns, uint64_t shift_ns)
{
	const uint64_t interval_ns = 250689;
	struct overlap *overlap = overlap_new(interval_ns, true);

	for (uint32_t cpu = 0; cpu < 2; cpu++)
		for (uint64_t ran_ns = interval_ns; ran_ns / on_ns * cycle_ns < 1000 * MS;
		     ran_ns += interval_ns)
			overlap_add(overlap, cpu,
				    1000 * MS + cpu * shift_ns + ran_ns / on_ns * cycle_ns +
					    ran_ns % on_ns);

	uint64_t found_ns = overlap_ns(overlap);

	overlap_free(overlap);
	return found_ns;
}

static void overlap_is_found_but_not_invented(void **state)
{
	(void)state;
	assert_in_range(overlap_in_a_second(500 * MS, 1000 * MS, 0), 480 * MS, 500 * MS);
	assert_in_range(overlap_in_a_second(5 * MS, 10 * MS, 0), 350 * MS, 500 * MS);
	assert_in_range(overlap_in_a_second(5 * MS, 10 * MS, 5 * MS), 0, 20 * MS);
	assert_in_range(overlap_in_a_second(10 * US, 20 * US, 10 * US), 0, 20 * MS);
}

static void a_flood_of_one_kind_hides_no_other_note(void **state)
{
	scoped(note_log) log = { 0 };
	scoped(description) stored = { 0 };
	scoped(string_list) lines = { 0 };

	(void)state;
	description_add_recording(&stored, &(struct recording){ 0 });
	for (int i = 0; i < 1000; i++) {
		autofree char *path =
			xasprintf("/tmp/lib%c%c.so is gone", 'a' + i % 20, 'a' + i / 20 % 25);
		autofree char *name = xasprintf("'job %c' ran as %d", 'a' + i % 26, i);

		assert_int_equal(note_log_add(&log, &stored, path), i < 5);
		assert_int_equal(note_log_add(&log, &stored, name), i < 5);
	}
	assert_true(note_log_add(&log, &stored, "the disk is slow"));
	assert_false(note_log_add(&log, &stored, "the disk is slow"));
	recording_list_repeats(stored.recordings.items, &lines);
	assert_int_equal(lines.count, 2);
	assert_string_equal(lines.items[0], "495 more like this: /tmp/libaa.so is gone");
	assert_string_equal(lines.items[1], "995 more like this: 'job a' ran as 0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(no_chosen_period_beats_with_a_round_cycle),
		cmocka_unit_test(round_periods_are_at_risk),
		cmocka_unit_test(overlap_is_found_but_not_invented),
		cmocka_unit_test(a_flood_of_one_kind_hides_no_other_note),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
