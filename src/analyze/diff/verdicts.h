/* The statistics of a comparison. */
#pragma once

#include "match.h"

/* Fills in all that follows `runs` in the diff. */
void diff_judge(const struct matches *matches, const struct diff_options *options,
		struct diff *diff);
