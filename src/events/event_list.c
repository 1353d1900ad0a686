#include "event_list.h"

#include <string.h>

#include "xperf/base/vector.h"
#include "xperf/events/metric.h"

void event_spec_clear(struct event_spec *event)
{
	free(event->requested);
	free(event->name);
	free(event->description);
	free(event->mask_name);
	free(event->mask_description);
	free(event->pmu);
	cpu_list_clear(&event->cpus);
	cpu_list_clear(&event->cpumask);
	vector_clear(&event->other_types);
}

void event_list_clear(struct event_list *events)
{
	vector_for_each(event, events)
		event_spec_clear(event);
	vector_clear(events);
}

bool event_counts_the_same(const struct event_spec *a, const struct event_spec *b)
{
	return a->type == b->type && a->config == b->config && a->config1 == b->config1 &&
	       a->config2 == b->config2 && a->exclude_kernel == b->exclude_kernel &&
	       a->exclude_user == b->exclude_user && a->exclude_host == b->exclude_host &&
	       a->exclude_guest == b->exclude_guest && strcmp(a->pmu, b->pmu) == 0;
}

struct error *event_list_take(struct event_list *events, struct event_spec *event)
{
	if (events->count >= EVENT_LIMIT)
		return error_set_remedy(
			error_new("there are more than %d events%s", EVENT_LIMIT,
				  *event->pmu ? ", counting each type of core" : ""),
			"spread them over several runs");
	vector_push(events, *event);
	*event = (struct event_spec){ 0 };
	return NULL;
}

void event_list_start_group(const struct event_list *events, struct event_spec *leader)
{
	unsigned last = 0;

	vector_for_each(event, events)
		last = MAX(last, event->group);
	leader->group = last + 1;
	leader->leads_group = true;
}

size_t event_list_leader(const struct event_list *events, size_t index)
{
	unsigned group = events->items[index].group;

	for (size_t i = 0; group && i < events->count; i++)
		if (events->items[i].group == group && events->items[i].leads_group)
			return i;
	return index;
}

static uint32_t merge_bit(uint32_t set, size_t index, size_t kept)
{
	uint32_t below = (UINT32_C(1) << index) - 1;

	set |= (set >> index & 1) << kept;
	return (set & below) | (set >> 1 & ~below);
}

void event_list_merge(struct event_list *events, size_t index, size_t kept)
{
	struct event_spec *event = &events->items[index];

	for (size_t i = 0; events->metrics && i < events->metrics->count; i++) {
		uint32_t *sources = events->metrics->items[i].sources;

		for (size_t input = 0; input < FORMULA_MOST_INPUTS; input++)
			sources[input] = merge_bit(sources[input], index, kept);
	}
	event_spec_clear(event);
	memmove(event, event + 1, (--events->count - index) * sizeof(*event));
}

bool event_list_feeds_metric(const struct event_list *events, size_t index)
{
	for (size_t i = 0; events->metrics && i < events->metrics->count; i++)
		if (metric_events(&events->metrics->items[i]) >> index & 1)
			return true;
	return false;
}

void event_spec_to_attr(const struct event_spec *event, struct perf_event_attr *attr)
{
	attr->size = sizeof(*attr);
	attr->type = event->type;
	attr->config = event->config;
	attr->config1 = event->config1;
	attr->config2 = event->config2;
	attr->precise_ip = event->precise;
	attr->exclude_kernel = event->exclude_kernel;
	attr->exclude_user = event->exclude_user;
	attr->exclude_host = event->exclude_host;
	attr->exclude_guest = event->exclude_guest;
}
