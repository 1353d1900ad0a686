/* Which threads and processes a profile had, and when each spent its time. This is kept apart from
 * the counts, and without stacks, so that it can have fine steps of time for many tasks. */
#pragma once

#include "xperf/profile/model/profile.h"

/* A run is cut into at most so many steps, each a power of two of nanoseconds long. */
#define TASK_STEP_LIMIT 2048
/* The rows of time that a stored segment may have. */
#define TASK_TIME_BUDGET 200000

/* Returns the task's index, adding it if any member is new. Strings are copied; NULL is "". */
uint32_t profile_task(struct profile *profile, const struct task_info *task);

static inline uint64_t task_step_ns(uint64_t duration_ns)
{
	return UINT64_C(1) << (64 - __builtin_clzll(duration_ns / TASK_STEP_LIMIT | 1));
}

/* A row that is shorter than a step becomes the step in which it starts. */
static inline void task_time_round(struct task_time *row, uint64_t step_ns)
{
	if (row->length_ns >= step_ns)
		return;
	row->start_ns &= ~(step_ns - 1);
	row->length_ns = step_ns;
}

/* Rounds the rows to their run's steps, joins those that coincide or continue each other, and sorts
 * them by task. To come within `budget` rows it first lengthens the steps, and then has one task in
 * each recording, whose pid is NO_INDEX, stand for those with the fewest samples. Totals stay. */
void task_times_combine(struct profile *profile, size_t budget);
