/* How long the tracer waits from one tick to the next. Pure. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct intervals {
	uint64_t period_ns;
	uint64_t crowded_period_ns; /* while threads compete for the CPUs */

	uint64_t cost_ns; /* of a tick, as a moving average */
	uint64_t mean_ns; /* of the distribution from which the last interval was drawn */
};

void intervals_add_cost(struct intervals *intervals, uint64_t cost_ns);

/* Counted from the start of the last tick. `random` is any 64 random bits. */
uint64_t intervals_draw(struct intervals *intervals, bool is_crowded, uint64_t random);
