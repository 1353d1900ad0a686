/* The call tree from the top down, less the branches that are under the threshold. */
#pragma once

#include "xperf/analyze/table/table.h"

/* Adds to `rows`, depth first. Fails if -i leaves no stack. */
struct error *view_tree(struct table *table, const struct picks *picks, struct row_list *rows);
