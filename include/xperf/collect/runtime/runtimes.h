/* The language runtimes of the processes that are followed. A process that has none costs nothing
 * but a look at each of its mappings. Not thread-safe. */
#pragma once

#include "xperf/collect/frames/resolver.h"
#include "xperf/collect/frames/sample.h"

struct runtimes;

/* Borrows the resolver. */
NEVER_NULL struct runtimes *runtimes_new(struct frame_resolver *resolver, bool native_frames_only);
void runtimes_free(struct runtimes *runtimes); /* accepts NULL */

void runtimes_see_mapping(struct runtimes *runtimes, struct process *process,
			  const struct new_mapping *mapping);
void runtimes_see_fork(struct runtimes *runtimes, struct process *child, struct process *parent,
		       uint64_t time_ns);
void runtimes_edit(struct runtimes *runtimes, struct sample *sample);
void runtimes_flush(struct runtimes *runtimes);
void runtimes_end_process(struct runtimes *runtimes, struct process *process);
void runtimes_forget_process(struct runtimes *runtimes, struct process *process);

/* Whether, at the last sample or flush, some runtime could not have samples wait. */
bool runtimes_are_urgent(const struct runtimes *runtimes);
