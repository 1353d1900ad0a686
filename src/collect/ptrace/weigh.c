#include "weigh.h"

/* From the timer's interrupt, which may take a CPU from a thread, until we read the clock. */
#define WAKING_NS (60 * NS_PER_US)
/* The calibration starts as if so many samples had agreed with the scheduler. */
#define ASSUMED_SAMPLES 50

struct weight weigh_stop(const struct stop_facts *facts)
{
	uint64_t waited_ns = facts->after.waiting_ns - facts->before.waiting_ns;
	uint64_t ran_ns = facts->after.running_ns - facts->before.running_ns;
	bool needed_turn = facts->after.turns != facts->before.turns;

	/* It may have lost its CPU since the tick, most likely to us. But any other that comes out
	 * of a call has mostly just been woken, and had not run at all. */
	bool lost_cpu_lately = waited_ns <= facts->since_tick_ns + WAKING_NS &&
			       (facts->may_be_preempted_by_us || !facts->follows_call);

	/* A thread cannot stop until it leaves the kernel, so a long call covers many ticks. */
	uint64_t in_kernel_ns = MIN(facts->missed_ns, ran_ns);

	if (!needed_turn)
		return (struct weight){ facts->tick_ns, in_kernel_ns };
	/* The scheduler's total lags while a thread runs. So for one on another CPU, `ran_ns` may
	 * include time from before the tick. */
	if (!facts->shares_our_cpu)
		in_kernel_ns = MIN(in_kernel_ns,
				   facts->since_tick_ns - MIN(waited_ns, facts->since_tick_ns));
	if (in_kernel_ns < facts->tick_ns)
		in_kernel_ns = 0;
	return (struct weight){ lost_cpu_lately ? facts->tick_ns : 0, in_kernel_ns };
}

uint64_t calibrated_weight(const struct calibration *calibration, struct weight weight,
			   uint64_t period_ns)
{
	double assumed_ns = ASSUMED_SAMPLES * (double)period_ns;
	uint64_t unmeasured_ns = calibration->counted_ns -
				 MIN(calibration->counted_ns, calibration->weighed.measured_ns);
	double factor = ((double)unmeasured_ns + assumed_ns) /
			((double)calibration->weighed.sampled_ns + assumed_ns);

	return (uint64_t)((double)weight.sampled_ns * MIN(factor, 1)) + weight.measured_ns;
}
