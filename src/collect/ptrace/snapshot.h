/* Copies what is needed to unwind and name a sample, once its thread has stopped. */
#pragma once

#include "family.h"
#include "reports.h"
#include "xperf/collect/frames/stack_ends.h"

/* The sample must have its thread and its registers. */
void snapshot_stack(struct report *sample, const struct stack_ends *ends, size_t most_bytes);

/* Gives the report the process's mappings, if they have changed. While the thread `is_stopped` they
 * are exact, but they hold it up. If they can wait, this returns false, and should be called again
 * once the thread has been let go. `pc` is where the thread is. */
bool snapshot_maps(struct family *family, struct member *member, uint64_t pc, bool is_stopped,
		   struct report *report);
