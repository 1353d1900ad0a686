/* OProfile's differential report: how each function's share changed between two profiles. */
#pragma once

#include "xperf/analyze/table/table.h"

/* Gives each function of `newer` its change since `older`, adds those that are gone, and keeps
 * those whose share changed by `threshold` percent of itself. Both are plain VIEW_SYMBOLS tables
 * with no threshold; `newer` then borrows from `older`. */
struct error *table_compare(const struct table *older, struct table *newer, double threshold);
