/* Looks into inlined code for a query that does not show it, to tell the user of --inline. */
#pragma once

#include "xperf/analyze/query/picks.h"

/* Notes the hottest functions whose samples are mostly in code that was inlined into them. It
 * leaves out files whose debug info would be slow to read. */
void inlining_add_hint(const struct query *query, const struct picks *picks);

struct inlined_call {
	const char *function; /* as --inline shows it; NULL if there is no such call */
	const char *host;
};

/* An inlined function that is called `name`, with or without its namespace. */
struct inlined_call inlining_find(const struct query *query, const char *name);
