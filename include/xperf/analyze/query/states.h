/* What a thread was doing when it was sampled, and choosing samples by that. */
#pragma once

#include "xperf/base/error.h"
#include "xperf/profile/model/profile.h"

/* Bits of a set of states. Each kind of wait has one of its own. */
enum {
	STATES_RUNNING = 1 << 0,
	STATES_RUNNABLE = 1 << 1,
	STATES_BLOCKED = 0xff << 2,
};

/* All zero admits every state. */
struct state_filter {
	unsigned picked; /* 0: all */
	unsigned left_out;
};

/* Takes one word of --state, such as "running", "blocked: lock" or "-poll". */
struct error *state_filter_add(struct state_filter *filter, const char *word);

/* The bit of the state in a set of labels. With none, the sample is of a running thread. */
unsigned state_of_labels(const struct profile *profile, uint32_t labels);

static inline bool state_filter_is_set(struct state_filter filter)
{
	return filter.picked || filter.left_out;
}

static inline bool state_filter_admits(struct state_filter filter, unsigned state)
{
	return (!filter.picked || filter.picked & state) && !(filter.left_out & state);
}
