#include "event_list.h"

#include <string.h>

#include "xperf/base/vector.h"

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
