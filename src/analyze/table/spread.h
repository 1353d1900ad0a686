/* Each function's cost for every value of the dimension of --by, such as every rank of a parallel
 * job, so that imbalance shows. */
#pragma once

#include "xperf/analyze/table/table.h"

/* Adds the rows of VIEW_SYMBOLS, each with a division. */
struct error *spread_add_rows(struct table *table);
