/* Where the time went that the samples do not cover. */
#pragma once

#include "xperf/analyze/trust/summary.h"

/* Adds one run to the covered and the uncovered time. `weights` and `samples` have an entry
 * for each of the run's tallies. */
void coverage_add_run(const struct description *description, const struct run *run,
		      const uint64_t *weights, const uint64_t *samples, struct summary *summary);

/* Adds a line if much time is not covered, and one if short tasks skew the shares. */
void coverage_notes(const struct summary *summary, struct string_list *notes);
