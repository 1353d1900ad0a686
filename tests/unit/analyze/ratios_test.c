/* Metrics in reports, on profiles that are built to fool them; and sums over types of core. */
#include "support/profile_sketch.h"
#include "support/test.h"

#include <linux/perf_event.h>
#include <math.h>

#include "xperf/analyze/metrics/ratios.h"
#include "xperf/events/table.h"

#define OPTIONS(...) ((struct query_options){ __VA_ARGS__ })
#define SYMBOLS OPTIONS(.view = VIEW_SYMBOLS)
#define PERIOD 100000

static const struct profile_event cycles = { .requested = "cycles",
					     .name = "cycles",
					     .period = PERIOD,
					     .is_cycles = true,
					     .counter_group = 1 };
static const struct profile_event instructions = { .requested = "instructions",
						   .name = "instructions",
						   .config = PERF_COUNT_HW_INSTRUCTIONS,
						   .period = PERIOD,
						   .counter_group = 1 };

static struct sketch ask_for(const char *metric)
{
	struct sketch sketch = sketch_begin();

	string_list_add(&sketch.metrics, "%s", metric);
	return sketch;
}

static struct tally *add(struct sketch *sketch, struct profile_event event, const char *stack,
			 uint64_t samples)
{
	struct tally *tally = sketch_event(sketch, event);

	sketch_samples(sketch, stack, samples);
	return tally;
}

static void few_samples_give_a_blank(void **state)
{
	scoped(sketch) sketch = ask_for("ipc");

	(void)state;
	sketch.context.quality = STACK_COMPLETE;
	add(&sketch, cycles, "main;hot", 1000);
	sketch_samples(&sketch, "main;stalled", 500);
	sketch_samples(&sketch, "main;lucky", 1);
	add(&sketch, instructions, "main;hot", 2000);
	sketch_samples(&sketch, "main;lucky", 9);
	sketch_samples(&sketch, "main;no_cycles", 300);

	const char *tsv = sketch_tsv(&sketch, SYMBOLS);

	assert_contains(tsv, "\tsymbol\tipc\n");
	assert_contains(tsv, "\thot\t2.00000\n");
	assert_contains(tsv, "\tstalled\t0\n");
	assert_contains(tsv, "\tlucky\t\n");
	assert_contains(tsv, "\tno_cycles\t\n");
	assert_string_equal(sketch_notes(&sketch), "");
	assert_contains(sketch_text(&sketch, SYMBOLS), ": 1.54 +/- 0.11 in all\n");
	assert_contains(sketch_tsv(&sketch, OPTIONS(.view = VIEW_SYMBOLS, .inclusive = true)),
			"\t1.53831\n");
}

/* A frequency starts at a period of 1, so start-up code has many samples and no weight. */
static void many_light_samples_are_no_evidence(void **state)
{
	scoped(sketch) sketch = ask_for("ipc");
	const struct profile_event *events[] = { &cycles, &instructions };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		add(&sketch, *events[i], "hot", 5000);
		sketch_samples(&sketch, "start", 1 + 3 * i);
		sketch.period = 1;
		sketch_samples(&sketch, "start", 500);
	}
	assert_contains(sketch_tsv(&sketch, SYMBOLS), "\tstart\t\n");
	assert_contains(sketch_tsv(&sketch, SYMBOLS), "\thot\t1.00000\n");
}

static void a_burst_of_lost_samples_may_be_any_rows(void **state)
{
	scoped(sketch) sketch = ask_for("ipc");

	(void)state;
	add(&sketch, cycles, "large", 10000);
	sketch_samples(&sketch, "burst", 500);
	add(&sketch, instructions, "large", 10000)->lost_samples = 800;
	sketch_samples(&sketch, "burst", 200);
	assert_contains(sketch_tsv(&sketch, SYMBOLS), "\tburst\t\n");
	assert_contains(sketch_tsv(&sketch, SYMBOLS), "\tlarge\t1.00000\n");
	assert_contains(sketch_notes(&sketch), "samples of instructions were lost or throttled");
}

static void events_that_took_turns_are_scaled_and_say_so(void **state)
{
	scoped(sketch) sketch = ask_for("ipc");
	struct profile_event apart = instructions;

	(void)state;
	apart.counter_group = 2;
	add(&sketch, cycles, "hot", 1000)->running_ns = NS_PER_MS;

	struct tally *tally = add(&sketch, apart, "hot", 500);

	assert_contains(sketch_tsv(&sketch, SYMBOLS), "instructions was never on a counter");
	tally->running_ns = NS_PER_MS / 4;
	assert_contains(sketch_tsv(&sketch, SYMBOLS), "\thot\t2.00000\n");
	assert_contains(sketch_notes(&sketch), "in ipc it is multiplied by 4.00");
	assert_contains(sketch_notes(&sketch), "were not on the counters together");
}

static void unlike_events_are_refused(void **state)
{
	struct profile_event user_only = instructions;
	struct profile_event timer = { .requested = "cycles",
				       .name = "cpu-clock",
				       .type = PERF_TYPE_SOFTWARE,
				       .period = PERIOD,
				       .is_cycles = true,
				       .unit = UNIT_NANOSECONDS,
				       .kind = EVENT_CPU_TIMER };
	scoped(sketch) modes = ask_for("ipc");
	scoped(sketch) stand_in = ask_for("ipc");
	scoped(sketch) appended = ask_for("ipc");
	scoped(sketch) unrecorded = ask_for("topdown");

	(void)state;
	user_only.exclude_kernel = true;
	add(&modes, cycles, "hot", 1000);
	add(&modes, user_only, "hot", 1000);
	assert_contains(sketch_rows(&modes, SYMBOLS), "differ in whether they count the kernel");

	add(&stand_in, timer, "hot", 1000);
	add(&stand_in, instructions, "hot", 1000);
	assert_contains(sketch_rows(&stand_in, SYMBOLS), "cycles was not recorded");

	add(&appended, cycles, "hot", 1000);
	add(&appended, instructions, "hot", 1000);
	sketch_run(&appended);
	add(&appended, cycles, "hot", 1000);
	assert_contains(sketch_rows(&appended, SYMBOLS), "recorded cycles but not instructions");

	add(&unrecorded, cycles, "hot", 1000);
	assert_contains(sketch_rows(&unrecorded, SYMBOLS), "xperf record --metric topdown app");
}

static void an_event_with_no_samples_has_no_weight(void **state)
{
	scoped(sketch) sketch = ask_for("ipc");

	(void)state;
	add(&sketch, cycles, "hot", 1000);
	sketch_event(&sketch, instructions);
	assert_contains(sketch_tsv(&sketch, SYMBOLS), "\thot\t\n");
	assert_contains(sketch_notes(&sketch), "ipc rests on too few samples");
}

/* The margin claims about 95%. Each trial samples 2,000 periods of two events, at random. */
static void margins_cover_the_truth(void **state)
{
	scoped(metric_list) metrics = { 0 };
	struct ratio_term terms[] = { { 0, 0, 1, PERIOD, 0 }, { 1, 1, 1, PERIOD, 0 } };
	unsigned short seed[3] = { 1, 2, 3 };
	int covered = 0;

	(void)state;
	assert_ok(metric_list_parse(NULL, "r={a}/{b}", METRIC_SAMPLED, &metrics));

	struct ratio ratio = { .metric = metrics.items,
			       .terms = { .items = terms, .count = ARRAY_SIZE(terms) } };

	for (int trial = 0; trial < 500; trial++) {
		struct figure figures[2] = { 0 };

		for (int i = 0; i < 2000; i++)
			for (int event = 0; event < 2; event++)
				if (erand48(seed) < (event ? 0.05 : 0.1))
					figure_add(&figures[event], 1, PERIOD);

		struct estimate estimate = ratio_estimate(&ratio, figures);

		covered += fabs(estimate.value - 2) <= estimate.margin;
		assert_true(estimate.margin < estimate.value / 2);
	}
	assert_in_range(covered, 475, 500);
}

struct count_of {
	const char *event;
	uint64_t count;
};

/* Stores Sapphire Rapids' top-down, as the recorder would, and samples the counts in one function.
 */
static void add_topdown(struct sketch *sketch, enum metric_use use, const struct count_of *counts,
			uint64_t period)
{
	struct description *description = &sketch->profile->description;
	struct event_catalog *catalog = NULL;
	scoped(metric_list) metrics = { 0 };

	assert_ok(event_catalog_new("sapphirerapids", &catalog));
	assert_ok(metric_list_parse(catalog, "topdown", use, &metrics));
	vector_for_each(metric, &metrics) {
		struct metric stored = { .definition = metric->definition };
		const char **texts[] = {
			&stored.definition.name,	&stored.definition.set,
			&stored.definition.unit,	&stored.definition.advice,
			&stored.definition.description, &stored.definition.formula
		};

		for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
			*texts[i] = string_pool_keep(&sketch->functions, *texts[i]);
		vector_push(&description->recordings.items->metrics, stored);
	}
	event_catalog_free(catalog);
	for (uint64_t i = 0; counts[i].event; i++)
		add(sketch,
		    (struct profile_event){ .name = counts[i].event,
					    .type = PERF_TYPE_RAW,
					    .config = i,
					    .period = period,
					    .counter_group = 1 },
		    "hot", counts[i].count / period);
}

/* Counts from a real Sapphire Rapids, and what perf printed for them. */
static void topdown_agrees_with_perf(void **state)
{
	static const struct count_of counts[] = {
		{ "slots", 3245820 },
		{ "topdown-retiring", 564859 },
		{ "topdown-fe-bound", 1370999 },
		{ "topdown-be-bound", 603271 },
		{ "topdown-bad-spec", 744874 },
		{ "int_misc.uop_dropping", 12661 },
		{ 0 },
	};
	scoped(sketch) sketch = sketch_begin();

	(void)state;
	add_topdown(&sketch, METRIC_COUNTED, counts, 1);

	const char *text = sketch_text(&sketch, SYMBOLS);

	assert_contains(text, "frontend_bound  backend_bound  bad_speculation  retiring  symbol");
	assert_contains(text, "41.4           18.4             23.1      17.2  hot\n");
	assert_contains(text, "frontend_bound: The CPU mostly waits for instructions");
	assert_contains(text, "Sample L1_ICM");
}

static void topdown_names_no_winner_of_a_close_race(void **state)
{
	static const struct count_of counts[] = {
		{ "topdown.slots_p", 100000000 },    { "idq_uops_not_delivered.core", 40100000 },
		{ "int_misc.uop_dropping", 100000 }, { "topdown.backend_bound_slots", 39000000 },
		{ "uops_retired.slots", 15000000 },  { 0 },
	};
	scoped(sketch) coarse = ask_for("topdown");
	scoped(sketch) fine = ask_for("topdown");

	(void)state;
	add_topdown(&coarse, METRIC_SAMPLED, counts, 10000);
	assert_contains(sketch_text(&coarse, SYMBOLS),
			"cannot tell whether frontend_bound or backend_bound");
	add_topdown(&fine, METRIC_SAMPLED, counts, 100);
	assert_contains(sketch_text(&fine, SYMBOLS), "frontend_bound: The CPU mostly");
}

static void topdown_draws_nothing_from_impossible_parts(void **state)
{
	static const struct count_of counts[] = {
		{ "topdown.slots_p", 1000 },	  { "idq_uops_not_delivered.core", 100 },
		{ "int_misc.uop_dropping", 400 }, { "topdown.backend_bound_slots", 900 },
		{ "uops_retired.slots", 100 },	  { 0 },
	};
	scoped(sketch) sketch = sketch_begin();

	(void)state;
	add_topdown(&sketch, METRIC_SAMPLED, counts, 1);
	assert_contains(sketch_text(&sketch, SYMBOLS), "frontend_bound is not between 0 and 100%");
	assert_null(strstr(sketch_text(&sketch, SYMBOLS), "The CPU mostly"));
}

static struct profile_event on_core(struct profile_event event, const char *pmu, uint64_t type)
{
	event.pmu = pmu;
	event.config |= type << 32;
	return event;
}

static void hybrid_cpus_rank_by_the_sum(void **state)
{
	scoped(sketch) sketch = sketch_begin();

	(void)state;
	add(&sketch, on_core(cycles, "cpu_atom", 10), "idler", 90);
	sketch_samples(&sketch, "worker", 10);
	add(&sketch, on_core(cycles, "cpu_core", 4), "worker", 9900);
	assert_string_equal(sketch_rows(&sketch, SYMBOLS),
			    "9910     99.1000  10       10.0000  9900     100.000  worker\n"
			    "90        0.9000  90       90.0000  0              0  idler\n");
	assert_null(strstr(sketch_rows(&sketch, OPTIONS(.view = VIEW_SYMBOLS, .threshold = 1)),
			   "idler"));
	assert_contains(sketch_text(&sketch, SYMBOLS), "cycles is the sum over the types of core");

	/* Records have the sum as fields, so that their samples still add up to the total. */
	const char *tsv = sketch_tsv(&sketch, SYMBOLS);

	assert_null(strstr(tsv, "\ncycles\t"));
	assert_contains(tsv, "\tworker\t9910\t991000000\t99.1000\ncpu_core::cycles\t9900\t");
	assert_null(strstr(sketch_xml(&sketch, SYMBOLS), "9910"));

	add(&sketch, on_core(instructions, "cpu_core", 4), "worker", 19800);
	string_list_add(&sketch.metrics, "ipc");
	assert_contains(sketch_rows(&sketch, SYMBOLS), "not of the same types of core");
	add(&sketch, on_core(instructions, "cpu_atom", 10), "worker", 20);
	assert_contains(sketch_tsv(&sketch, SYMBOLS), "\t99.1000\t2.00000\n");
	assert_string_equal(sketch_notes(&sketch), "");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(few_samples_give_a_blank),
		cmocka_unit_test(many_light_samples_are_no_evidence),
		cmocka_unit_test(a_burst_of_lost_samples_may_be_any_rows),
		cmocka_unit_test(events_that_took_turns_are_scaled_and_say_so),
		cmocka_unit_test(unlike_events_are_refused),
		cmocka_unit_test(an_event_with_no_samples_has_no_weight),
		cmocka_unit_test(margins_cover_the_truth),
		cmocka_unit_test(topdown_agrees_with_perf),
		cmocka_unit_test(topdown_names_no_winner_of_a_close_race),
		cmocka_unit_test(topdown_draws_nothing_from_impossible_parts),
		cmocka_unit_test(hybrid_cpus_rank_by_the_sum),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
