/* Which events the words event:, count: and unit-mask: mean. */
#pragma once

#include "xperf/analyze/query/analysis.h"

/* `selected` has an entry for each event of the profile, all false. Fails if none is meant. */
struct error *event_filter_apply(const struct query *query, bool *selected);
