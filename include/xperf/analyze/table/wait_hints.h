/* Points the reader of a report to the views that explain the waiting in it. */
#pragma once

#include "xperf/analyze/table/table.h"

/* Adds at most one note to the query's. */
void wait_hints_add(const struct table *table);
