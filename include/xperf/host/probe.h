/* Brief experiments on ourselves, for what a successful open does not prove. */
#pragma once

#include "xperf/host/cpus.h"
#include "xperf/host/system.h"

enum counter_health {
	COUNTER_WORKS, /* or could not be shown not to */
	COUNTER_HELD, /* never gets onto the hardware */
	COUNTER_DEAD, /* stays at zero */
	COUNTER_SILENT, /* counts, but never interrupts */
};

/* Whether the event needs one of the CPU's counters. */
bool attr_is_hardware(const struct perf_event_attr *attr);

/* Opens the event on ourselves, on one of `cpus` (empty: any), and closes it. 0 or the errno. */
int probe_open(const struct perf_event_attr *attr, const struct cpu_list *cpus);

/* Whether a driver may mean "not with these flags" by this errno. */
bool errno_is_about_form(int errnum);
/* As probe_open(), but clears exclude_guest if the event opens only without it. Some PMUs refuse
 * that flag, and Apple's insists on it. */
int probe_open_host_or_all(struct perf_event_attr *attr, const struct cpu_list *cpus);
/* The same as probe_open() for an event that belongs to a CPU's package, and so to no task. */
int probe_open_package(const struct perf_event_attr *attr, int cpu);

struct group_probe {
	size_t opened; /* how many members the kernel took */
	int errnum; /* why it refused the next */
	bool never_runs; /* it took them all, but never found that many counters free */
};

/* Opens the events as a group, led by the first, and waits up to 40 ms for it to run. */
struct group_probe probe_group(const struct perf_event_attr *attrs, size_t count,
			       const struct cpu_list *cpus);

/* Runs a loop under an event that any loop causes, such as cycles. Interrupts are awaited if `attr`
 * has a rate. A working counter takes well under a millisecond, a faulty one up to 40. */
enum counter_health probe_counter(const struct perf_event_attr *attr, const struct cpu_list *cpus);

/* How many of these events can count at the same time. */
size_t probe_simultaneous(const struct perf_event_attr *attrs, size_t count,
			  const struct cpu_list *cpus);
