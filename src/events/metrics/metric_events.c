/* From the inputs of metrics to the events that must be opened, and their groups. */
#include <assert.h>
#include <string.h>

#include "../catalog.h"
#include "../event_list.h"
#include "../names.h"
#include "xperf/events/metric.h"

/* What a group may hold on a CPU that no table describes. */
#define USUAL_GROUP_SIZE 4

static_assert(EVENT_LIMIT <= 32, "a set of events is a bit for each");

static bool is_among(uint32_t set, size_t index)
{
	return set >> index & 1;
}

static struct error *add_one(struct event_list *events, struct event_spec *event, uint32_t *sources)
{
	size_t index = 0;

	while (index < events->count && !event_counts_the_same(&events->items[index], event))
		index++;
	if (index == events->count)
		TRY(event_list_take(events, event));
	*sources |= UINT32_C(1) << index;
	return NULL;
}

static struct error *add_slots(struct event_catalog *catalog, const struct event_spec *part,
			       struct event_list *events, uint32_t *needed)
{
	const char *modes = part->exclude_kernel ? ":u" : part->exclude_user ? ":k" : "";
	autofree char *text = xasprintf("%s%sslots%s", part->pmu, *part->pmu ? "::" : "", modes);
	scoped(event_list) slots = { 0 };
	scoped(string_list) notes = { 0 };

	TRY(event_list_parse(catalog, text, GRAMMAR_WITHOUT_COUNT, &slots, &notes));
	return add_one(events, slots.items, needed);
}

/* Adds to `needed` what the input needs beside its own sources. */
static struct error *add_input(struct event_catalog *catalog, const char *text, enum metric_use use,
			       struct event_list *events, uint32_t *sources, uint32_t *needed,
			       struct string_list *notes)
{
	scoped(event_list) found = { 0 };
	scoped(string_list) unheeded = { 0 };

	if (name_is(text, METRIC_DURATION))
		return use == METRIC_SAMPLED
			       ? error_set_remedy(error_new("samples have no %s", text),
						  "use 'xperf count'")
			       : NULL;
	/* An event that names its type of core is meant to miss the others. */
	TRY(event_list_parse(catalog, text,
			     use == METRIC_SAMPLED ? GRAMMAR_WITH_COUNT : GRAMMAR_WITHOUT_COUNT,
			     &found, strstr(text, "::") ? &unheeded : notes));
	vector_for_each(event, &found) {
		if (event != found.items && !*event->pmu)
			return error_new("'%s' is more than one event", text);
		if (use == METRIC_SAMPLED && (event->needs_slots || event->cpumask.count))
			return error_set_remedy(
				error_new("%s can be counted but not sampled", text),
				"use 'xperf count'");
		if (event->needs_slots)
			TRY(add_slots(catalog, event, events, needed));
		TRY(add_one(events, event, sources));
	}
	*needed |= *sources;
	return NULL;
}

static unsigned group_size(struct event_catalog *catalog, const char *pmu)
{
	vector_for_each(core, catalog_cores(catalog))
		if (core->table && (!core->pmu || name_is(core->pmu->name, pmu)))
			return core->table->group_size;
	return MIN(event_catalog_cpu(catalog).counter_count ?: USUAL_GROUP_SIZE, USUAL_GROUP_SIZE);
}

static bool takes_a_counter(const struct event_spec *event)
{
	return event->type != PERF_TYPE_SOFTWARE && event->type != PERF_TYPE_TRACEPOINT &&
	       !event->needs_slots && !event->is_slots;
}

static bool has_room(struct event_catalog *catalog, const struct event_list *events, unsigned group,
		     const struct event_spec *event)
{
	unsigned taken = 1;
	unsigned on_few_counters = 1;

	if (!takes_a_counter(event))
		return true;
	vector_for_each(member, events) {
		if (member->group != group || !takes_a_counter(member))
			continue;
		taken++;
		on_few_counters += member->counters != 0;
	}
	/* Events that only some counters can count are taken to compete for the same ones. */
	return taken <= group_size(catalog, event->pmu) &&
	       (!event->counters ||
		on_few_counters <= (unsigned)__builtin_popcount(event->counters));
}

/* A group that has another of the metric's events, and room for this one; 0 if there is none. */
static unsigned group_to_join(struct event_catalog *catalog, const struct event_list *events,
			      uint32_t needed, const struct event_spec *event)
{
	for (size_t i = 0; i < events->count; i++) {
		const struct event_spec *other = &events->items[i];

		if (is_among(needed, i) && other->group && name_is(other->pmu, event->pmu) &&
		    (!event->needs_slots || other->is_slots) &&
		    has_room(catalog, events, other->group, event))
			return other->group;
	}
	return 0;
}

static void group_events(struct event_catalog *catalog, struct event_list *events, uint32_t needed)
{
	for (size_t i = 0; i < events->count; i++) {
		struct event_spec *event = &events->items[i];

		if (is_among(needed, i) && event->is_slots && !event->group)
			event_list_start_group(events, event);
	}
	for (size_t i = 0; i < events->count; i++) {
		struct event_spec *event = &events->items[i];

		if (!is_among(needed, i) || event->group || event->cpumask.count)
			continue;
		event->may_leave_group = !event->needs_slots;
		event->group = group_to_join(catalog, events, needed, event);
		if (!event->group)
			event_list_start_group(events, event);
	}
}

static struct error *input_failure(const struct metric *metric, struct error *reason)
{
	struct error *err = error_new("cannot use the metric '%s'", metric->definition.name);

	error_set_cause(err, "%s%s%s", error_message(reason), *error_cause(reason) ? ": " : "",
			error_cause(reason));
	error_set_remedy(err, "%s", error_remedy(reason));
	error_free(reason);
	return err;
}

struct error *metrics_add_events(struct event_catalog *catalog, struct metric_list *metrics,
				 enum metric_use use, struct event_list *events,
				 struct string_list *notes)
{
	vector_for_each(metric, metrics) {
		uint32_t needed = 0;

		for (size_t i = 0; i < formula_input_count(metric->formula); i++) {
			metric->sources[i] = 0;

			struct error *err =
				add_input(catalog, formula_input(metric->formula, i), use, events,
					  &metric->sources[i], &needed, notes);

			if (err)
				return input_failure(metric, err);
		}
		group_events(catalog, events, needed);
	}
	events->metrics = metrics;
	return NULL;
}

bool metric_is_grouped(const struct metric *metric, const struct event_list *events)
{
	uint32_t needed = metric_events(metric);

	for (size_t i = 0; i < events->count; i++) {
		for (size_t j = 0; j < i && is_among(needed, i); j++) {
			const struct event_spec *a = &events->items[i];
			const struct event_spec *b = &events->items[j];

			if (is_among(needed, j) && name_is(a->pmu, b->pmu) &&
			    (!a->group || a->group != b->group))
				return false;
		}
	}
	return true;
}
