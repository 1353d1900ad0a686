/* The event of --wall. To the kernel it is the CPU timer; the ledger adds the time off the CPU. */
#pragma once

#include "xperf/events/spec.h"
#include "xperf/profile/model/description.h"

/* Appends it. A `frequency` of 0 is the default. */
struct error *wall_event_add(struct event_list *events, uint64_t frequency);

/* NULL if the list does not have it. */
const struct event_spec *wall_event_find(const struct event_list *events);

/* As the profile has it, given what one sample stands for. */
struct profile_event wall_event_describe(uint64_t period_ns);
