/* Building lists of events. */
#pragma once

#include "xperf/events/spec.h"

void event_spec_clear(struct event_spec *event);

/* Whether both count the same thing, at whatever rate and precision they are sampled. */
bool event_counts_the_same(const struct event_spec *a, const struct event_spec *b);

/* Moves the event to the end of the list, leaving it all zero. Fails if the list is full. */
struct error *event_list_take(struct event_list *events, struct event_spec *event);
/* Makes one of the list's events the leader of a new group. */
void event_list_start_group(const struct event_list *events, struct event_spec *leader);
