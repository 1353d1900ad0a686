/* From a range of time to whole slices, which are all that a session keeps. */
#pragma once

#include "xperf/analyze/query/analysis.h"

/* The slices of a run that stand for the selection's range of time. */
struct slice_range {
	uint64_t from_ms;
	uint64_t to_ms; /* exclusive */
};

struct slice_range time_filter_slices(const struct time_range *range, const struct run *run);
/* Says how the range was rounded, or why the profile cannot be cut by time. */
struct error *time_filter_check(const struct query *query);
NEVER_NULL struct error *time_filter_empty_error(const struct query *query);
