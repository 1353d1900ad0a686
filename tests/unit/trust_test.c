#include <linux/perf_event.h>

#include "support/profile_sketch.h"
#include "support/test.h"
#include "xperf/query/trust.h"

#define MS NS_PER_MS
#define CLOCK(ns) .name = "cpu-clock", .type = PERF_TYPE_SOFTWARE, .is_clock = true, .period = (ns)
#define HARDWARE(event, count) .name = (event), .type = PERF_TYPE_RAW, .period = (count)
#define SOFTWARE(event, count) .name = (event), .type = PERF_TYPE_SOFTWARE, .period = (count)

static const char *doubts(struct sketch *sketch)
{
	string_list_clear(&sketch->notes);
	trust_notes(sketch->profile, &sketch->notes);
	return sketch_notes(sketch);
}

static const struct {
	struct profile_event event;
	struct run run;
	struct tally tally;
	uint64_t samples;
	const char *note;
} cases[] = {
	{ { CLOCK(250000) }, { .user_ns = 250 * MS }, { .counted = 250 * MS }, 1000, "" },
	{ { SOFTWARE("page-faults", 1) }, { .user_ns = MS }, { .counted = 50 }, 50, "" },
	{ { CLOCK(250000) },
	  { .tasks = 1 },
	  { .lost_samples = 160 },
	  840,
	  "lost 160 of 1000 samples (16.0%) to a full buffer or too high a rate; "
	  "record with --buffer-size 2M, "
	  "or with -F 1000 and no count\n" },
	{ { HARDWARE("cycles", 0), .frequency = 40000 },
	  { .tasks = 1 },
	  { .throttles = 3, .throttled_ns = 12 * MS },
	  1000,
	  "the kernel throttled cycles 3 times, and took no samples for 12.0 ms; record with "
	  "-F 10000, or raise kernel.perf_event_max_sample_rate\n" },
	{ { HARDWARE("l2_rqsts", 1000) },
	  { .user_ns = 100 * MS },
	  { .running_ns = 50 * MS },
	  1000,
	  "totals are too low for events that were on a counter for only part of the CPU time "
	  "(multiplexed): l2_rqsts 50.0%; record fewer events at once\n" },
	{ { HARDWARE("br_inst_retired", 1000000), .requested = "br_inst_retired:1000000:0x04:0:1" },
	  { .user_ns = MS, .duration_ns = MS },
	  { .counted = 40000, .running_ns = MS },
	  0,
	  "no samples of br_inst_retired: it counted 40000 events; the period of 1000000 "
	  "events is too long for that; record with -e br_inst_retired:2000:0x04:0:1 "
	  "--repeat 50\n" },
	{ { SOFTWARE("page-faults", 5000), .requested = "perf::page-faults:u:period=5000" },
	  { .user_ns = 100 * MS },
	  { .counted = 25000 },
	  5,
	  "only 5 samples of page-faults, so shares are rough: it counted 25000 events; the "
	  "period of 5000 events is too long for that; record with -e perf::page-faults:20:u\n" },
	{ { CLOCK(250000), .requested = "cycles", .is_cycles = true },
	  { .user_ns = MS, .duration_ns = 1000 * MS },
	  { .counted = MS },
	  4,
	  "only 4 samples of cpu-clock, so shares are rough: it counted 1.0 ms; the period of "
	  "0.25 ms is too long for that; also, the program was asleep or waiting for a CPU for "
	  "most of its 1.0 s, and only running code is sampled; record with -e cpu-clock:50000 "
	  "--repeat 50\n" },
	{ { CLOCK(50000) },
	  { .user_ns = MS, .duration_ns = 1000 * MS },
	  { .counted = MS },
	  20,
	  "only 20 samples of cpu-clock, so shares are rough: it counted 1.0 ms; the program "
	  "was asleep or waiting for a CPU for most of its 1.0 s, and only running code is "
	  "sampled; record with --repeat 50\n" },
	{ { CLOCK(50000) },
	  { .user_ns = MS, .duration_ns = MS },
	  { .counted = MS },
	  20,
	  "only 20 samples of cpu-clock, so shares are rough: it counted 1.0 ms; the run was "
	  "too short; record with --repeat 50\n" },
	{ { CLOCK(10 * MS) },
	  { .user_ns = 500 * MS, .duration_ns = 500 * MS, .tasks = 500 },
	  { .counted = 500 * MS },
	  0,
	  "no samples of cpu-clock: it counted 500.0 ms; it was spread over 500 processes "
	  "and threads, most of them shorter than a period; record with -e cpu-clock:200000\n" },
	{ { CLOCK(250000), .exclude_kernel = true },
	  { .user_ns = 5 * MS, .system_ns = 495 * MS },
	  { .counted = 500 * MS },
	  20,
	  "only 20 samples of cpu-clock, so shares are rough: it counted 500.0 ms; about 99.0% of "
	  "the CPU time went to the kernel, which was not sampled; sample it too, as root "
	  "or after 'sudo sysctl kernel.perf_event_paranoid=1'\n" },
	{ { HARDWARE("CPU_CYCLES", 100000), .is_cycles = true },
	  { .user_ns = 500 * MS },
	  { .running_ns = 500 * MS },
	  0,
	  "no samples of CPU_CYCLES: it counted 0 events; the counter is dead, for the "
	  "program used 500.0 ms of CPU time; record with -e cpu-clock, and see 'xperf doctor'\n" },
	{ { HARDWARE("CPU_CYCLES", 100000), .is_cycles = true },
	  { .user_ns = 500 * MS },
	  { .counted = 500000000, .running_ns = 500 * MS },
	  0,
	  "no samples of CPU_CYCLES: it counted 500000000 events; the counter counts but its "
	  "interrupt is dead; record with -e cpu-clock, and see 'xperf doctor'\n" },
	{ { HARDWARE("FLOPS", 1000) },
	  { .user_ns = 500 * MS },
	  { .counted = 0 },
	  0,
	  "no samples of FLOPS: it counted 0 events; it never got a counter, so something "
	  "else holds them; record fewer events at once, and see 'xperf doctor'\n" },
	{ { CLOCK(250000), .exclude_user = true },
	  { .user_ns = 900 * MS, .system_ns = 100 * MS },
	  { .counted = 1000 * MS },
	  400,
	  "about 90.0% of the CPU time went to user space, which was not sampled; record the "
	  "event in both modes\n" },
	{ { SOFTWARE("cs", 0), .frequency = 4000 }, { .user_ns = MS }, { .counted = 4 }, 4, "" },
	{ { SOFTWARE("page-faults", 0), .frequency = 4000 },
	  { .user_ns = MS },
	  { .counted = 50 },
	  8,
	  "only 8 samples of page-faults, so shares are rough: it counted 50 events; a frequency "
	  "skips most of so few; record with -e page-faults:1 --repeat 20\n" },
	{ { CLOCK(250000) },
	  { .user_ns = 3 * MS },
	  { .counted = 6000, .running_ns = 6000 },
	  0,
	  "no samples of cpu-clock: measuring stopped as the program started, which the kernel "
	  "does if it is set-uid, set-gid or has capabilities; record a plain copy of it, or run "
	  "xperf as its owner and group\n" },
	{ { CLOCK(250000) },
	  { .user_ns = 15 * MS },
	  { .counted = 0 },
	  0,
	  "no samples of cpu-clock: it counted 0.00 ms; the command ran only while sampling was "
	  "off; record with a shorter --delay, and do not pause\n" },
	{ { SOFTWARE("major-faults", 1) },
	  { .user_ns = 500 * MS },
	  { .running_ns = 500 * MS },
	  0,
	  "no samples of major-faults: it counted 0 events; it never occurred\n" },
};

static void each_doubt_has_its_figures_and_remedy(void **state)
{
	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		scoped(sketch) sketch = sketch_begin();
		struct description *description = &sketch.profile->description;

		vector_clear(&description->runs.items[0].tallies);
		description->runs.items[0] = cases[i].run;
		description->recordings.items[0].ring_bytes = 512 * KIB;
		*sketch_event(&sketch, cases[i].event) = cases[i].tally;
		if (cases[i].samples)
			sketch_samples(&sketch, "main", cases[i].samples);
		assert_string_equal(doubts(&sketch), cases[i].note);
	}
}

static void faults_of_the_session(void **state)
{
	scoped(sketch) sketch = sketch_begin();
	struct recording *recording = sketch.profile->description.recordings.items;

	(void)state;
	sketch_event(&sketch, (struct profile_event){ CLOCK(250000) });
	recording->finished = false;
	assert_contains(doubts(&sketch), "the recorder was killed");
	assert_contains(doubts(&sketch), "\nno samples of cpu-clock\n");

	sketch.context.quality = STACK_COMPLETE;
	sketch_samples(&sketch, "main", 700);
	sketch.context.quality = STACK_TRUNCATED;
	sketch_samples(&sketch, "[unknown]!?", 300);
	sketch.profile->description.runs.items[0].lost_mappings = 2;
	string_list_add(&sketch.profile->damage, "stacks: bad checksum");
	assert_contains(doubts(&sketch), "the profile is partial: stacks: bad");
	assert_contains(doubts(&sketch), "lost 2 records that may have described processes");
	assert_contains(doubts(&sketch), "300 samples (30.0%) fell in no known mapping");
	assert_contains(doubts(&sketch), "30.0% of stacks (300) are cut short");
	assert_contains(doubts(&sketch), "leave out --unwind=fp if you gave it");
	recording->stack_mode = STACKS_UNWOUND;
	assert_contains(doubts(&sketch), "record with --stack-size 63K");
	recording->stack_copy_bytes = 63 * KIB;
	assert_contains(doubts(&sketch), "[truncated]; build the program with -fno-omit-frame");
	sketch_samples(&sketch, "[jit]!hot", 500);
	assert_contains(doubts(&sketch), "-XX:+PreserveFramePointer");
}

static void unnamed_generated_code_has_a_remedy(void **state)
{
	scoped(sketch) sketch = sketch_begin();

	(void)state;
	sketch_event(&sketch, (struct profile_event){ CLOCK(250000) });
	sketch_samples(&sketch, "[jit]!named", 950);
	sketch_samples(&sketch, "[jit]!?+5", 50);
	assert_string_equal(doubts(&sketch), "");
	sketch_samples(&sketch, "[jit]!?+6", 1000);
	assert_contains(doubts(&sketch), "52.5% of samples are in generated code with no name");
	assert_contains(doubts(&sketch), "node --perf-basic-prof");
}

static void core_types_are_judged_together(void **state)
{
	scoped(sketch) sketch = sketch_begin();
	struct profile_event event = { HARDWARE("cycles", 1000), .requested = "cycles" };
	scoped(summary) summary = { 0 };

	(void)state;
	sketch.profile->description.runs.items[0].user_ns = 100 * MS;
	event.pmu = "cpu_core";
	sketch_event(&sketch, event)->running_ns = 99 * MS;
	sketch_samples(&sketch, "main", 990);
	event.pmu = "cpu_atom";
	sketch_event(&sketch, event)->running_ns = MS;
	sketch_samples(&sketch, "@unnamed", 10);
	assert_string_equal(doubts(&sketch), "");
	summary_compute(sketch.profile, &summary);
	assert_string_equal(summary.events.items[1].label, "cpu_atom::cycles");
	assert_int_equal(summary.covered_ns, 100 * MS);
	assert_int_equal(summary.named_samples, 990);
	assert_string_equal(sketch_folded(&sketch), "app;app+0x1100 10\napp;main 990\n");
}

static void losses_are_not_covered(void **state)
{
	scoped(sketch) sketch = sketch_begin();
	scoped(summary) summary = { 0 };

	(void)state;
	*sketch_event(&sketch, (struct profile_event){ HARDWARE("cycles", 1000) }) = (struct tally){
		.running_ns = 100 * MS, .throttled_ns = 20 * MS, .lost_samples = 1
	};
	sketch_samples(&sketch, "main", 3);
	sketch_run(&sketch);
	sketch_event(&sketch, (struct profile_event){ CLOCK(MS) });
	sketch_samples(&sketch, "main", 7);
	summary_compute(sketch.profile, &summary);
	assert_int_equal(summary.covered_ns, (60 + 7) * MS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_doubt_has_its_figures_and_remedy),
		cmocka_unit_test(faults_of_the_session),
		cmocka_unit_test(unnamed_generated_code_has_a_remedy),
		cmocka_unit_test(core_types_are_judged_together),
		cmocka_unit_test(losses_are_not_covered),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
