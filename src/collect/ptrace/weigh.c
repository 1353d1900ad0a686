#include "weigh.h"

/* From the timer's interrupt, which may take a CPU from a thread, until we read the clock. */
#define WAKING_NS (60 * NS_PER_US)
/* The calibration starts as if so many samples had agreed with the scheduler. */
#define ASSUMED_SAMPLES 50

uint64_t weigh_stop(const struct stop_facts *facts)
{
	uint64_t waited_ns = facts->after.waiting_ns - facts->before.waiting_ns;
	uint64_t ran_ns = facts->after.running_ns - facts->before.running_ns;
	bool needed_turn = facts->after.turns != facts->before.turns;

	/* It may have lost its CPU since the tick, most likely to us. But any other that comes out
	 * of a call has mostly just been woken, and had not run at all. */
	bool lost_cpu_lately = waited_ns <= facts->since_tick_ns + WAKING_NS &&
			       (facts->may_be_preempted_by_us || !facts->follows_call);

	/* A thread cannot stop until it leaves the kernel, so a long call covers many ticks. */
	uint64_t in_kernel_ns = MIN(facts->since_tick_ns - MIN(waited_ns, facts->since_tick_ns),
				    MIN(facts->missed_ns, ran_ns));

	if (!needed_turn)
		return facts->tick_ns + MIN(facts->missed_ns, ran_ns);
	if (in_kernel_ns < facts->tick_ns)
		in_kernel_ns = 0;
	return (lost_cpu_lately ? facts->tick_ns : 0) + in_kernel_ns;
}

uint64_t calibrated_weight(const struct calibration *calibration, uint64_t weight_ns,
			   uint64_t period_ns)
{
	double assumed_ns = ASSUMED_SAMPLES * (double)period_ns;
	double factor = ((double)calibration->counted_ns + assumed_ns) /
			((double)calibration->weighed_ns + assumed_ns);

	return factor < 1 ? (uint64_t)((double)weight_ns * factor) : weight_ns;
}
