/* Reads the counters of one place. */
#pragma once

#include "xperf/events/spec.h"
#include "xperf/host/reading.h"

/* The read_format with which the event must be opened. */
uint64_t readings_format(const struct event_spec *event);

/* `fds` and `readings` go by event. A reading whose descriptor is -1 is left alone. A group's
 * members must have been opened in the order of the list. */
struct error *readings_take(const struct event_list *events, const int *fds,
			    struct reading *readings);

/* A hybrid event is enabled but not running while its task is on another type of core. That is not
 * time missed, so this counts it as running. */
void readings_credit_other_cores(const struct event_list *events, struct reading *readings);
