/* The table behind opreport's XML. */
#pragma once

#include "xperf/analyze/table/table.h"

/* As query_table(), but the rows are applications, or processes and their threads, which are each a
 * ROW_GROUP. Below those come images, then functions. Each pair of an event and a CPU has a column.
 */
struct error *query_owner_table(struct analysis *analysis, const struct selection *selection,
				const struct query_options *options, struct table *table);
