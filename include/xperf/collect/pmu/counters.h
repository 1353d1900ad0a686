/* Counts events without sampling. A place is a thread with its heirs, a CPU, or one unit of a
 * package. */
#pragma once

#include "xperf/collect/pmu/negotiate.h"
#include "xperf/collect/target/target.h"
#include "xperf/host/reading.h"

struct counting_plan {
	struct host_facts host;
	struct event_list events;
	struct perf_event_attr attrs[EVENT_LIMIT];
};

/* Negotiates the plan's events. If it has none, it gets the usual ones that work here. */
struct error *counting_plan_negotiate(struct counting_plan *plan, bool whole_cpus, bool strict,
				      struct string_list *notes);
void counting_plan_clear(struct counting_plan *plan);

/* Borrows its plan. */
struct counters;

/* Counts a held child from its exec on, with all that it starts. */
struct error *counters_open_command(const struct counting_plan *plan, pid_t pid,
				    struct counters **counters);
/* Counts from now on. No thread is ever counted twice. */
struct error *counters_open_target(const struct counting_plan *plan, const struct target *target,
				   struct counters **counters, struct string_list *notes);
void counters_free(struct counters *counters); /* accepts NULL */
DEFINE_OWNED(counters)

size_t counters_place_count(const struct counters *counters);
int counters_place_id(const struct counters *counters, size_t place); /* thread id or CPU */

/* Gives, for each of the plan's events, what happened at the place since the last call. */
struct error *counters_take(struct counters *counters, size_t place, struct reading *readings);
