/* Points out the items of a selection that match nothing, since the report looks fine without. */
#pragma once

#include "xperf/analyze/query/analysis.h"

/* With `with_callers`, a function that appears only as a caller is a match too. */
void unmatched_add_notes(const struct query *query, bool with_callers);
/* The first few names of functions that contain `name`, in either case, as a list; NULL if there
 * are none. The caller frees it. */
char *unmatched_close_names(const struct query *query, const char *name, bool with_callers);
