#include <linux/perf_event.h>

#include "support/profile_sketch.h"
#include "support/test.h"
#include "xperf/analyze/trust/trust.h"

#define MS NS_PER_MS
#define CLOCK(ns)                                                                  \
	.name = "cpu-clock", .type = PERF_TYPE_SOFTWARE, .unit = UNIT_NANOSECONDS, \
	.kind = EVENT_CPU_TIMER, .period = (ns)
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
	  "most of its 1.0 s, and only running code is sampled; record with -e cpu-clock:52828 "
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
	  "and threads, most of them shorter than a period; record with -e cpu-clock:211864\n" },
	{ { CLOCK(250000), .exclude_kernel = true },
	  { .user_ns = 5 * MS, .system_ns = 495 * MS },
	  { .counted = 500 * MS },
	  20,
	  "99.0% of the time (495.0 ms of 500.0 ms) is not covered by samples: 495.0 ms in the "
	  "kernel, which was not sampled; to sample the kernel, record an event with no :u, as "
	  "root or after 'sudo sysctl kernel.perf_event_paranoid=1'\n"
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
	  "90.0% of the time (900.0 ms of 1.0 s) is not covered by samples: 900.0 ms in user "
	  "space, which was not sampled\n" },
	{ { CLOCK(250000) },
	  { .user_ns = 400 * MS,
	    .overlap_ns = 200 * MS,
	    .duration_ns = 900 * MS,
	    .paused_ns = 100 * MS,
	    .is_accounted = true },
	  { .counted = 400 * MS },
	  1600,
	  "60.0% of the time (600.0 ms of 1.0 s) is not covered by samples: 600.0 ms off the CPU "
	  "(asleep, blocked or waiting for one); to see where it waits, record with --wall\n" },
	{ { CLOCK(250000) },
	  { .user_ns = 400 * MS, .duration_ns = 440 * MS, .is_accounted = true },
	  { .counted = 400 * MS },
	  1600,
	  "" },
	{ { HARDWARE("inst_retired", 100000) },
	  { .user_ns = 500 * MS, .tasks = 1 },
	  { .counted = 300600000, .running_ns = 500 * MS },
	  90,
	  "only 90 of the 3006 samples that the count of inst_retired calls for arrived, so its "
	  "total is too low and shares may be skewed: most of the counter's interrupts go missing; "
	  "record with -e cpu-clock\n" },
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
}

static void cut_stacks_get_the_remedy_for_their_commonest_reason(void **state)
{
	scoped(sketch) sketch = sketch_begin();
	struct description *description = &sketch.profile->description;

	(void)state;
	sketch_event(&sketch, (struct profile_event){ CLOCK(250000) });
	sketch.context.quality = STACK_TRUNCATED;
	sketch_samples(&sketch, "main", 300);
	assert_string_equal(doubts(&sketch),
			    "100.0% of stacks (300) are cut short, shown under [truncated]\n");
	description_count_doubt(description, 0, (struct doubt_count){ CUT_SMALL_COPY, "/a", 90 });
	description_count_doubt(description, 0, (struct doubt_count){ CUT_SMALL_COPY, "/b", 110 });
	description_count_doubt(description, 0, (struct doubt_count){ CUT_DEAD_END, "/c", 120 });
	assert_contains(doubts(&sketch), ": 62.5% of them are deeper than the copy of the stack "
					 "(most often in b); record with --stack-size 63K\n");
	description->recordings.items[0].source = "perf";
	assert_contains(doubts(&sketch), "; record with 'perf record --call-graph dwarf,65528'\n");
	description_count_doubt(description, 0, (struct doubt_count){ CUT_DEAD_END, "/c", 480 });
	assert_contains(doubts(&sketch),
			"75.0% of them lead to no caller, as on a coroutine's own stack (in c)\n");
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
	assert_contains(doubts(&sketch), "record with --jit");
}

static void a_jvm_that_was_read_needs_no_flags(void **state)
{
	scoped(sketch) sketch = sketch_begin();

	(void)state;
	sketch_event(&sketch, (struct profile_event){ CLOCK(250000) });
	sketch.context.quality = STACK_TRUNCATED;
	sketch_samples(&sketch, "[jit]!?+5", 300);
	description_count_doubt(&sketch.profile->description, 0,
				(struct doubt_count){ CUT_GENERATED_CODE, "[jit]", 300 });
	assert_contains(doubts(&sketch), "PreserveFramePointer");
	sketch_samples(&sketch, "[java]!run", 1);
	assert_contains(doubts(&sketch), "or in a virtual thread\n");
	assert_contains(doubts(&sketch), "or ended before xperf could read it\n");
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

static void another_event_may_cover_the_other_cores(void **state)
{
	scoped(sketch) sketch = sketch_begin();
	struct profile_event small = { HARDWARE("cycles", 1000), .pmu = "cpu_atom",
				       .requested = "cpu_atom::cycles" };
	struct profile_event big = { HARDWARE("slots", 1000), .pmu = "cpu_core",
				     .requested = "cpu_core::slots" };
	scoped(summary) summary = { 0 };

	(void)state;
	sketch.profile->description.runs.items[0].user_ns = 100 * MS;
	sketch_event(&sketch, small)->running_ns = 10 * MS;
	sketch_samples(&sketch, "main", 100);
	sketch_event(&sketch, big)->running_ns = 90 * MS;
	sketch_samples(&sketch, "main", 900);
	summary_compute(sketch.profile, &summary);
	assert_int_equal(summary.covered_ns, 100 * MS);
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
		cmocka_unit_test(cut_stacks_get_the_remedy_for_their_commonest_reason),
		cmocka_unit_test(unnamed_generated_code_has_a_remedy),
		cmocka_unit_test(a_jvm_that_was_read_needs_no_flags),
		cmocka_unit_test(core_types_are_judged_together),
		cmocka_unit_test(another_event_may_cover_the_other_cores),
		cmocka_unit_test(losses_are_not_covered),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
