/* The call tree from the leaves up: under each application the functions in which samples fell,
 * and under each function its callers. With -i, it starts at those functions instead. */
#pragma once

#include "xperf/analyze/table/table.h"

struct error *view_caller_tree(struct table *table, const struct picks *picks,
			       struct row_list *rows);
