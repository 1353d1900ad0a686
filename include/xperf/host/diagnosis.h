/* Why the kernel refused an event, and what to do about it. Pure. */
#pragma once

#include "xperf/base/error.h"
#include "xperf/host/facts.h"
#include "xperf/host/probe.h"

/* The call that failed, with the arguments of system_event_open(). */
struct open_attempt {
	const char *event_name;
	const struct perf_event_attr *attr;
	pid_t pid; /* 0: ourselves; -1: a whole CPU */
	int cpu;
	bool cgroup;
	bool mapping_ring; /* the event opened, and mmap failed */
	bool exclusion_refused; /* the PMU was found unable to tell user from kernel mode */
	bool guest_modifier_refused; /* the event was found to open without its :mg or :mh */
};

NEVER_NULL struct error *explain_open_failure(int errnum, const struct open_attempt *attempt,
					      const struct host_facts *host);

/* For an event that opens, but that probe_counter() found at fault. */
NEVER_NULL struct error *explain_counter_fault(enum counter_health health,
					       const struct open_attempt *attempt,
					       const struct host_facts *host);
