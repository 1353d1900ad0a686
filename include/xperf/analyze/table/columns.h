/* Chooses what stands side by side. Each function sets the table's axis, its columns with their
 * totals, and each pick's column. */
#pragma once

#include "xperf/analyze/table/table.h"

#define AXIS_LIMIT 64 /* threads or CPUs with a column each; the less busy ones share one more */

void columns_by_event(struct table *table, const struct query *query, struct picks *picks);
/* On a hybrid CPU, puts each event's sum over the types of core before its parts. */
void columns_add_sums(struct table *table, struct picks *picks);
/* The column that has the sum of which this one is a part; NO_INDEX if there is none. */
uint32_t column_sum(const struct column *columns, uint32_t column);

/* Either of these may follow columns_by_event(), if the picks are the table's own. */

/* With one event, gives a column to each thread or process, or failing those to each CPU. */
struct error *columns_choose_axis(struct table *table);
/* Splits the column of each event into one for each id, if the picks have any. */
void columns_cross(struct table *table, const struct dimension *dimension);
