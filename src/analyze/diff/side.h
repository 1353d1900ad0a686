/* One of the two profiles in a comparison. */
#pragma once

#include "xperf/analyze/diff/diff.h"
#include "xperf/analyze/query/picks.h"

/* Borrows the query and the picks. */
struct diff_side {
	const struct query *query;
	struct picks *picks;
	uint32_t *repeats; /* for each run; the ranks of a job share theirs */
	size_t repeat_count;
	uint64_t *elapsed_ns; /* for each repeat; of a job, that of its slowest rank */
};

static inline const char *diff_side_name(int side)
{
	return side == OLD ? "old" : "new";
}

void diff_side_clear(struct diff_side *side);

/* Numbers the repeats of the runs that had any of the events, which are a flag each. */
void diff_side_number_repeats(struct diff_side *side, const bool *events);
