/* The statistics of a comparison. */
#pragma once

#include "xperf/analyze/diff/diff.h"

struct matches;

/* Fills in all that follows `runs` in the diff. */
void diff_judge(const struct matches *matches, const struct diff_options *options,
		struct diff *diff);

/* A function is really slower by more than `limit` percent, but others are faster by as much. */
bool diff_has_only_moved(const struct diff *diff, double limit);
/* The function, or else the total, that is really slower by more than `limit` percent; or NULL. */
const struct diff_row *diff_regression(const struct diff *diff, double limit);
