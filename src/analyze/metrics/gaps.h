/* What the samples of a ratio's events leave out: time off the counter, and lost or throttled
 * samples. */
#pragma once

#include "xperf/analyze/metrics/ratios.h"

/* Completes the terms, sets `is_together`, and adds notes to the query's. Fails if an event was
 * never on a counter. */
struct error *gaps_measure(const struct query *query, const struct column *columns,
			   struct ratio *ratio);
