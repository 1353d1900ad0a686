/* Tells apart threads and processes that had one id: at two times, on two hosts, in two
 * containers. */
#pragma once

#include "xperf/profile/model/profile.h"

struct tasks;

/* Borrows the profile, and knows only the contexts that it has now. */
NEVER_NULL struct tasks *tasks_new(const struct profile *profile);
void tasks_free(struct tasks *tasks); /* accepts NULL */

/* The number, from 1, of the run's recording, or of the first of those that it continues. */
uint32_t tasks_recording_number(const struct tasks *tasks, uint32_t run);

/* What tells the context's thread or process, whose id is `id`, from others that had that id: the
 * number of its recording, from 1. It is 0 if no other had it. */
uint32_t tasks_recording(const struct tasks *tasks, const struct context *context, uint32_t id);

/* NO_INDEX unless it is of a parallel job. */
static inline uint32_t recording_rank(const struct recording *recording)
{
	return *recording->job ? recording->rank : NO_INDEX;
}
