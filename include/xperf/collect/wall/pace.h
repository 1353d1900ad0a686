/* When to look at the threads next: often while short waits are being missed, and never so often
 * that it costs more than a fair part of a CPU. Pure. */
#pragma once

#include "xperf/base/macros.h"

struct pace {
	uint64_t missed_ns; /* add the length of each wait that ends unseen */

	/* The rest is private. */
	uint64_t period_ns; /* the shortest */
	uint64_t tick_ns;
	uint64_t alert_until_ns;
	double credit_ns; /* CPU time that may yet be spent */
};

struct pace pace_make(uint64_t period_ns, uint64_t now_ns);

/* Between looks at threads that always wait in the same place; 0 if they are too few to matter. */
uint64_t pace_routine_period_ns(size_t threads);

/* A time about one period from now. It varies by half, so as not to keep step with the program. */
uint64_t pace_vary(uint64_t now_ns, uint64_t period_ns);

/* Takes the CPU time that we and the target have used since the last tick. */
uint64_t pace_next_tick(struct pace *pace, uint64_t now_ns, uint64_t cost_ns,
			uint64_t target_cpu_ns);
