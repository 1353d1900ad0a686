/* Looks into inlined code for a query that does not show it, to tell the user of --inline. */
#pragma once

#include "xperf/analyze/query/picks.h"

/* Notes the hottest functions whose samples are mostly in code that was inlined into them. It
 * leaves out files whose debug info would be slow to read. */
void inlining_add_hint(const struct query *query, const struct picks *picks);

/* A sampled function that has one called `name` inlined into it, or NULL. */
const char *inlining_find_host(const struct query *query, const char *name);
