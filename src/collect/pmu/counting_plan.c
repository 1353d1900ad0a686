#include "xperf/collect/pmu/counters.h"
#include "xperf/collect/pmu/trial.h"
#include "xperf/host/probe.h"

static struct error *add_usual(struct counting_plan *plan, const struct negotiation *terms,
			       const char *text, struct string_list *notes)
{
	owned(event_catalog) catalog = NULL;
	scoped(event_list) more = { 0 };
	struct perf_event_attr attrs[EVENT_LIMIT];

	TRY(event_catalog_new(NULL, &catalog));
	TRY(event_list_parse(catalog, text, GRAMMAR_WITHOUT_COUNT, &more, notes));
	TRY(negotiate_events(terms, &more, attrs, notes));
	if (plan->events.count + more.count > EVENT_LIMIT)
		return error_new("there is no room for %s", text);
	for (size_t i = 0; i < more.count; i++) {
		plan->attrs[plan->events.count] = attrs[i];
		vector_push(&plan->events, more.items[i]);
	}
	more.count = 0;
	return NULL;
}

/* Two hardware events at most, which every CPU can count exactly. */
static struct error *choose_usual(struct counting_plan *plan, const struct negotiation *terms,
				  struct string_list *notes)
{
	TRY(add_usual(plan, terms, "cycles", notes));
	if (attr_is_hardware(&plan->attrs[0])) {
		note_error(notes, add_usual(plan, terms, "instructions", notes));
		TRY(add_usual(plan, terms, "task-clock", notes));
	}
	TRY(add_usual(plan, terms, "page-faults", notes));
	if (vector_last(&plan->events)->exclude_kernel)
		return NULL;
	return add_usual(plan, terms, "context-switches", notes);
}

static bool occurs_only_in_kernel(const struct event_spec *event)
{
	return event->type == PERF_TYPE_SOFTWARE &&
	       (event->config == PERF_COUNT_SW_CONTEXT_SWITCHES ||
		event->config == PERF_COUNT_SW_CPU_MIGRATIONS);
}

struct error *counting_plan_negotiate(struct counting_plan *plan, bool whole_cpus, bool strict,
				      struct string_list *notes)
{
	struct kernel_features features;
	struct negotiation terms = { .host = &plan->host,
				     .features = &features,
				     .whole_cpus = whole_cpus,
				     .strict = strict };

	host_facts_gather(&plan->host);
	kernel_features_probe(&features);
	TRY(plan->events.count ? negotiate_events(&terms, &plan->events, plan->attrs, notes)
			       : choose_usual(plan, &terms, notes));
	vector_for_each(event, &plan->events) {
		if (event->cpumask.count)
			note_add(notes, "%s counts for the whole machine, whatever runs on it",
				 event->name);
		if (event->exclude_kernel && occurs_only_in_kernel(event))
			note_add(notes, "%s occur only in the kernel, so user space will show none",
				 event->name);
		if (event_is_clock(event) && (event->exclude_kernel || event->exclude_user))
			note_add(notes, "%s counts time in user space and the kernel alike",
				 event->name);
	}
	return NULL;
}

void counting_plan_clear(struct counting_plan *plan)
{
	event_list_clear(&plan->events);
}
