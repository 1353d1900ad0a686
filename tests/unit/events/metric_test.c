#include "support/test.h"

#include <math.h>

#include "xperf/base/buffer.h"
#include "xperf/events/metric.h"
#include "xperf/events/table.h"

struct count {
	const char *event;
	double value;
};

struct plan {
	struct event_catalog *catalog;
	struct metric_list metrics;
	struct event_list events;
	struct string_list notes;
};

static void plan_clear(struct plan *plan)
{
	event_catalog_free(plan->catalog);
	metric_list_clear(&plan->metrics);
	event_list_clear(&plan->events);
	string_list_clear(&plan->notes);
}

static struct error *make_plan(const char *cpu, const char *text, enum metric_use use,
			       struct plan *plan)
{
	TRY(event_catalog_new(cpu, &plan->catalog));
	TRY(metric_list_parse(plan->catalog, text, use, &plan->metrics));
	return metrics_add_events(plan->catalog, &plan->metrics, use, &plan->events, &plan->notes);
}

static void formulas_give_their_value_or_none(void **state)
{
	static const struct {
		const char *text;
		double value;
	} cases[] = {
		{ "{a}/{b}*1e6", 3e6 },
		{ "{a} - {b} - 1", 3 },
		{ "1 + {a} * {b} / 4 - -{A}", 10 },
		{ "max({a}, min({b}, 9)) * (.5 + 0.5)", 6 },
		{ "1 if {a} < {b} else 2 if {a} > = 6 else 3", 2 },
		{ "{a} / 0 if {a} == 0 else 7", 7 },
		{ "{a} / ({b} - 2)", NAN },
		{ "max(0 / 0, 1)", NAN },
		{ "1 if 1 / 0 else 1", NAN },
		{ "1e308 * 10", NAN },
	};
	const double inputs[] = { 6, 2 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		owned(formula) formula = NULL;
		double value = 0;

		assert_ok(formula_parse(cases[i].text, &formula));
		if (formula_evaluate(formula, inputs, &value) ? value != cases[i].value
							      : !isnan(cases[i].value))
			fail_msg("%s gave %g", cases[i].text, value);
	}
}

static void a_branch_never_taken_needs_no_event(void **state)
{
	owned(formula) formula = NULL;

	(void)state;
	assert_ok(formula_parse("{a} if 1 > 2 else {b}", &formula));
	assert_int_equal(formula_input_count(formula), 1);
	assert_string_equal(formula_input(formula, 0), "b");
}

static void bad_metrics_say_why(void **state)
{
	static const char *const cases[][2] = {
		{ "x=cycles", "in braces" },
		{ "x={cycles", "'}' is missing" },
		{ "x={cycles} 2", "an operator is missing before '2'" },
		{ "x=(1", "')' is missing at the end" },
		{ "{cycles}/2", "NAME=FORMULA" },
		{ "x={cycles,instructions}", "more than one event" },
		{ "x={instrctions}", "did you mean instructions" },
		{ "x={duration_time}", "xperf count" },
		{ "ipcc", "did you mean ipc" },
		{ "topdown", "no formula for 'topdown' on this CPU" },
	};
	scoped(buffer) deep = { 0 };
	owned(formula) formula = NULL;

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		scoped(plan) plan = { 0 };

		assert_fails(make_plan("zen2", cases[i][0], METRIC_SAMPLED, &plan), cases[i][1]);
	}
	for (int i = 0; i < 100000; i++)
		buffer_put_u8(&deep, '(');
	assert_fails(formula_parse(buffer_text(&deep), &formula), "nested more than");
}

/* `percents` is in the order of events/families/metrics.txt. */
static void assert_topdown(const char *cpu, enum metric_use use, const struct count *counts,
			   const double *percents, const char *bottleneck)
{
	scoped(plan) plan = { 0 };
	double by_event[EVENT_LIMIT];
	double values[METRIC_LIMIT];

	assert_ok(make_plan(cpu, "topdown", use, &plan));
	for (size_t i = 0; i < plan.events.count; i++) {
		by_event[i] = NAN;
		for (const struct count *count = counts; count->event; count++)
			if (strcmp(count->event, plan.events.items[i].requested) == 0)
				by_event[i] = count->value;
	}
	for (size_t i = 0; i < plan.metrics.count; i++) {
		const struct metric *metric = &plan.metrics.items[i];

		if (!metric_evaluate(metric, by_event, NAN, &values[i]) ||
		    values[i] < percents[i] - 0.051 || values[i] > percents[i] + 0.051)
			fail_msg("%s on %s is %g", metric->definition.name, cpu, values[i]);
	}
	assert_string_equal(metrics_bottleneck(&plan.metrics, values)->definition.name, bottleneck);
}

/* Counts from a real Sapphire Rapids, and what perf printed for them. */
static void topdown_agrees_with_perf(void **state)
{
	static const struct count counts[] = {
		{ "slots", 3245820 },
		{ "topdown-retiring", 564859 },
		{ "topdown-fe-bound", 1370999 },
		{ "topdown-be-bound", 603271 },
		{ "topdown-bad-spec", 744874 },
		{ "int_misc.uop_dropping", 12661 },
		{ 0 },
	};

	(void)state;
	assert_topdown("sapphirerapids", METRIC_COUNTED, counts,
		       (double[]){ 41.4, 18.4, 23.1, 17.2 }, "frontend_bound");
}

static void topdown_of_other_cpus_agrees_with_sums_by_hand(void **state)
{
	static const struct count counts[] = {
		{ "cpu_clk_unhalted.thread", 250 },
		{ "idq_uops_not_delivered.core", 100 },
		{ "uops_issued.any", 300 },
		{ "uops_retired.retire_slots", 260 },
		{ "int_misc.recovery_cycles", 5 },
		{ "topdown.slots_p", 1000 },
		{ "int_misc.uop_dropping", 10 },
		{ "topdown.backend_bound_slots", 200 },
		{ "int_misc.clears_count", 2 },
		{ "uops_retired.slots", 600 },
		{ "ls_not_halted_cyc", 125 },
		{ "de_no_dispatch_per_slot.no_ops_from_frontend", 100 },
		{ "de_no_dispatch_per_slot.backend_stalls", 150 },
		{ "de_no_dispatch_per_slot.smt_contention", 50 },
		{ "de_src_op_disp.all", 700 },
		{ "ex_ret_ops", 300 },
		{ 0 },
	};

	(void)state;
	assert_topdown("skylake", METRIC_SAMPLED, counts, (double[]){ 10, 58, 6, 26 },
		       "backend_bound");
	assert_topdown("icelake", METRIC_SAMPLED, counts, (double[]){ 9, 21, 10, 60 }, "retiring");
	assert_topdown("zen5", METRIC_COUNTED, counts, (double[]){ 10, 15, 40, 30, 5 },
		       "bad_speculation");
}

static void slots_lead_their_parts_on_each_type_of_core(void **state)
{
	scoped(plan) plan = { 0 };
	size_t parts = 0;

	(void)state;
	assert_ok(make_plan("alderlake", "topdown", METRIC_COUNTED, &plan));
	assert_int_equal(plan.metrics.count, 8);
	assert_int_equal(plan.notes.count, 0);
	vector_for_each(metric, &plan.metrics)
		assert_true(metric_is_grouped(metric, &plan.events));
	vector_for_each(leader, &plan.events) {
		vector_for_each(member, &plan.events) {
			if (!leader->leads_group || member->group != leader->group)
				continue;
			assert_string_equal(member->pmu, leader->pmu);
			parts += member->needs_slots && leader->is_slots;
		}
	}
	assert_int_equal(parts, 4);
}

static void a_metric_too_large_for_the_counters_is_not_grouped(void **state)
{
	scoped(plan) plan = { 0 };

	(void)state;
	assert_ok(make_plan("skylake", "x={r1}+{r2}+{r3}+{r4}+{r5}", METRIC_COUNTED, &plan));
	assert_false(metric_is_grouped(plan.metrics.items, &plan.events));
}

static void every_table_can_serve_its_presets_and_topdown(void **state)
{
	(void)state;
	for (size_t i = 0; i < table_count(); i++) {
		owned(cpu_table) table = table_load(i, true);
		owned(event_catalog) catalog = NULL;
		scoped(metric_listing) metrics = { 0 };

		assert_ok(event_catalog_new(table->name, &catalog));
		vector_for_each(preset, &table->presets) {
			scoped(event_list) events = { 0 };
			scoped(string_list) notes = { 0 };

			assert_ok(event_list_parse(catalog, preset->key, GRAMMAR_WITH_COUNT,
						   &events, &notes));
		}
		metric_listing_gather(catalog, &metrics);
		vector_for_each(entry, &metrics)
			if (entry->sampling_problem)
				fail_msg("%s on %s: %s", entry->definition.name, table->name,
					 entry->sampling_problem);
		if (table->is_partial)
			assert_in_range(table->events.count, 30, 60);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(formulas_give_their_value_or_none),
		cmocka_unit_test(a_branch_never_taken_needs_no_event),
		cmocka_unit_test(bad_metrics_say_why),
		cmocka_unit_test(topdown_agrees_with_perf),
		cmocka_unit_test(topdown_of_other_cpus_agrees_with_sums_by_hand),
		cmocka_unit_test(slots_lead_their_parts_on_each_type_of_core),
		cmocka_unit_test(a_metric_too_large_for_the_counters_is_not_grouped),
		cmocka_unit_test(every_table_can_serve_its_presets_and_topdown),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
