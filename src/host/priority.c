#include "xperf/host/priority.h"

#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "xperf/base/macros.h"

#define SHORTEST_SLICE_NS (100 * NS_PER_US)

enum {
	FAVOURED_NICENESS = -15
};

/* The kernel's struct sched_attr, which the C library may not declare. */
struct scheduling {
	uint32_t size;
	uint32_t policy;
	uint64_t flags;
	int32_t niceness;
	uint32_t priority;
	uint64_t runtime_ns;
	uint64_t deadline_ns;
	uint64_t period_ns;
};

void priority_favour_this_thread(void)
{
	/* On Linux these calls concern one thread. Each may fail, which costs only promptness. */
	if (getpriority(PRIO_PROCESS, 0) > FAVOURED_NICENESS)
		setpriority(PRIO_PROCESS, 0, FAVOURED_NICENESS);

	struct scheduling wanted = {
		.size = sizeof(wanted),
		.policy = SCHED_OTHER,
		.niceness = getpriority(PRIO_PROCESS, 0),
		.runtime_ns = SHORTEST_SLICE_NS,
	};

	if (sched_getscheduler(0) == SCHED_OTHER)
		syscall(SYS_sched_setattr, 0, &wanted, 0);
}

void priority_preempt_others(void)
{
	struct scheduling wanted = { .size = sizeof(wanted), .policy = SCHED_FIFO, .priority = 1 };

	if (syscall(SYS_sched_setattr, 0, &wanted, 0) != 0)
		priority_favour_this_thread();
}
