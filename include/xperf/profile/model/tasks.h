/* Which threads and processes a profile had, and when each spent its time. This is kept apart from
 * the counts, and without stacks, so that it can have fine steps of time for many tasks. */
#pragma once

#include "xperf/profile/model/profile.h"

/* A run is cut into at most so many steps, each a power of two of microseconds long. */
#define TASK_STEP_LIMIT 2048
/* The rows of time that a stored segment may have. */
#define TASK_TIME_BUDGET 200000

/* Returns the task's index, adding it if any member is new. Strings are copied; NULL is "". */
uint32_t profile_task(struct profile *profile, const struct task_info *task);

uint8_t task_step_log2(uint64_t duration_ns);

/* Gives each run one length of step, adds up the rows that then coincide, and sorts them by task
 * and time. To come within `budget` rows it first lengthens the steps, and then has one task in
 * each recording, whose pid is NO_INDEX, stand for those that took least time. No time is lost. */
void task_times_combine(struct profile *profile, size_t budget);
