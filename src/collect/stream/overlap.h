/* How much of a run's CPU time was spent while another of its threads was running too. Elapsed
 * time less the rest is the time in which nothing ran. Samples can only give a lower bound. */
#pragma once

#include "xperf/base/alloc.h"

struct overlap;

/* `interval_ns` is the CPU time between two samples, and `is_exact` if a timer makes it so. */
NEVER_NULL struct overlap *overlap_new(uint64_t interval_ns, bool is_exact);
void overlap_free(struct overlap *overlap); /* accepts NULL */

/* Each CPU's samples must come in order; different CPUs' may be seconds apart. */
void overlap_add(struct overlap *overlap, uint32_t cpu, uint64_t time_ns);
uint64_t overlap_ns(const struct overlap *overlap);
