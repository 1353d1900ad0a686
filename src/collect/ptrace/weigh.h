/* How much CPU time a stop stands for. Pure.
 *
 * /proc calls a thread running also while it waits for a CPU. Such a thread stops where it was last
 * switched out, which is mostly at a system call and says nothing of where its time goes. So a stop
 * counts only if the thread was on a CPU at the tick, and then stands for the time between ticks.
 */
#pragma once

#include "family.h"

/* What is known of a thread once it has stopped. */
struct stop_facts {
	struct schedule before, after;
	uint64_t since_tick_ns;
	uint64_t tick_ns; /* the time that its tick stands for */
	uint64_t missed_ns; /* the same for those that passed before it stopped */
	bool follows_call;
	bool shares_our_cpu;
	bool may_be_preempted_by_us; /* it is on our CPU, and has lost that against its will lately
				      */
};

/* Both are 0 if a stop does not count. */
struct weight {
	uint64_t sampled_ns; /* what its tick stands for */
	uint64_t measured_ns; /* what the thread then ran in the kernel, where it could not stop */
};

struct weight weigh_stop(const struct stop_facts *facts);

/* A thread on a CPU is not running all the time: we stop it, and a hypervisor may. This compares
 * the weights with the time that the scheduler counted, and only ever lowers their sampled part.
 * All zero is empty. */
struct calibration {
	uint64_t counted_ns;
	struct weight weighed;
};

uint64_t calibrated_weight(const struct calibration *calibration, struct weight weight,
			   uint64_t period_ns);
