/* Finds out whether each group of events can be on the counters together. */
#pragma once

#include "xperf/events/spec.h"
#include "xperf/host/facts.h"

/* `attrs` must each open by themselves. A group that the user typed fits or is an error. One that
 * was made for a metric sheds members until it fits, with a note. */
struct error *groups_negotiate(const struct host_facts *host, struct event_list *events,
			       const struct perf_event_attr *attrs, struct string_list *notes);
