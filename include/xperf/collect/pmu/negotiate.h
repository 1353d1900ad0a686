/* Finds the form in which this machine will give each event, by trying it on ourselves. */
#pragma once

#include "xperf/events/spec.h"
#include "xperf/host/facts.h"
#include "xperf/host/features.h"

/* A prime near 4 kHz: a round rate would keep step with the timer tick and with periodic work. */
#define DEFAULT_FREQUENCY 3989

struct negotiation {
	const struct host_facts *host;
	const struct kernel_features *features;
	bool sampling; /* else counting */
	bool whole_cpus; /* the target is CPUs or a cgroup, which takes more permission */
	bool strict; /* cycles may not become another event */
	uint64_t frequency; /* for events that name no rate; 0 for the default */
	/* If set, it gets the reason for a fall back to the timer, for the caller to give to
	 * note_timer() and to free. The rate is then still open. */
	char **timer_reason;
};

void note_timer(uint64_t period_ns, const char *reason, struct string_list *notes);

/* Rewrites `events` to what will really be opened, and says each departure in one line of `notes`.
 * attrs[i] (room for EVENT_LIMIT) then opens events->items[i]: it has the encoding, the exclusions
 * and, when sampling, the rate. A sampled event ends with exactly one of `period` and `frequency`
 * set; the clock events always with a period. Each group has one leader, and is known to fit. */
struct error *negotiate_events(const struct negotiation *terms, struct event_list *events,
			       struct perf_event_attr *attrs, struct string_list *notes);
