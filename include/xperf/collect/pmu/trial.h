/* Tries one event on ourselves, giving up no more of it than this machine demands. */
#pragma once

#include "xperf/collect/pmu/negotiate.h"

#define SHORTEST_TIMER_NS (10 * NS_PER_US) /* the kernel stretches shorter periods to this */

bool event_is_clock(const struct event_spec *event);

/* Fills `attr` with a form of the event that opens and is not known to be faulty. Only on success
 * are the event's modes and precision brought into line with it, and notes added. */
struct error *trial_run(const struct negotiation *terms, struct event_spec *event,
			struct perf_event_attr *attr, struct string_list *notes);

/* Makes it the kernel's generic cycle event, for the same type of core. */
void event_make_generic_cycles(struct event_spec *event);

/* Fails if we may not watch whole CPUs. That comes first, since any lesser remedy would not do. */
struct error *trial_whole_cpu(const struct negotiation *terms, const char *event_name);
