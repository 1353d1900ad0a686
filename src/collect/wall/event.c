#include "xperf/collect/wall/event.h"

#include <string.h>

#include "xperf/profile/model/waits.h"

#define DESCRIPTION "Elapsed time of each thread in nanoseconds, running or not"

/* A sample is about a millisecond, and the looks for waits are at least as far apart. */
#define DEFAULT_HZ 997

struct error *wall_event_add(struct event_list *events, uint64_t frequency)
{
	if (events->count == EVENT_LIMIT)
		return error_new("--wall is an event too, and there can be only %d", EVENT_LIMIT);
	vector_push(events, { .requested = xstrdup(WALL_EVENT_NAME),
			      .name = xstrdup(WALL_EVENT_NAME),
			      .description = xstrdup(DESCRIPTION),
			      .mask_name = xstrdup(""),
			      .mask_description = xstrdup(""),
			      .pmu = xstrdup(""),
			      .type = PERF_TYPE_SOFTWARE,
			      .config = PERF_COUNT_SW_CPU_CLOCK,
			      .frequency = frequency ? 0 : DEFAULT_HZ });
	return NULL;
}

const struct event_spec *wall_event_find(const struct event_list *events)
{
	vector_for_each(event, events)
		if (strcmp(event->name, WALL_EVENT_NAME) == 0)
			return event;
	return NULL;
}

struct profile_event wall_event_describe(uint64_t period_ns)
{
	return (struct profile_event){ .requested = WALL_EVENT_NAME,
				       .name = WALL_EVENT_NAME,
				       .description = DESCRIPTION,
				       .type = PERF_TYPE_SOFTWARE,
				       .config = PERF_COUNT_SW_CPU_CLOCK,
				       .period = period_ns,
				       .unit = UNIT_NANOSECONDS,
				       .kind = EVENT_WALL_TIMER };
}
