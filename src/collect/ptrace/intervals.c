#include "intervals.h"

#include <math.h>

#include "xperf/base/macros.h"

void intervals_add_cost(struct intervals *intervals, uint64_t cost_ns)
{
	/* A tick that took far longer than those before it was probably preempted or suspended. */
	cost_ns = MIN(cost_ns, 4 * intervals->cost_ns + intervals->period_ns);
	intervals->cost_ns = (3 * intervals->cost_ns + cost_ns) / 4;
}

/* Ticks vary by a quarter, so as not to keep step with the program. But where threads compete for
 * the CPUs, each stop hands a CPU to another thread, which makes the program keep step with us.
 * Only ticks at wholly random times are proof against that. They are not the rule, as they need
 * more samples for the same precision. */
uint64_t intervals_draw(struct intervals *intervals, bool is_crowded, uint64_t random)
{
	/* Looking at very many threads must not take a whole CPU. It is the mean that grows: a
	 * least interval would make the ticks regular. */
	uint64_t mean_ns = intervals->mean_ns =
		MAX(is_crowded ? intervals->crowded_period_ns : intervals->period_ns,
		    2 * intervals->cost_ns);

	if (!is_crowded)
		return mean_ns * 3 / 4 + random % (mean_ns / 2);
	return (uint64_t)(-log((double)(1 + random % 1000) / 1001) * (double)mean_ns);
}
