/* The view once for each value of the dimension of --by, such as each thread. */
#pragma once

#include "xperf/analyze/table/table.h"

/* Each row is a ROW_GROUP, whose parts are the rows of the view. */
struct error *sections_add_rows(struct table *table);
