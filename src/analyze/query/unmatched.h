/* Points out the items of a selection that match nothing, since the report looks fine without. */
#pragma once

#include "xperf/analyze/query/analysis.h"

/* With `with_callers`, a function that appears only as a caller is a match too. */
void unmatched_add_notes(const struct query *query, bool with_callers);
