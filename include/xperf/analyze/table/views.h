/* Runs the view that the options ask for. */
#pragma once

#include "xperf/analyze/table/table.h"

/* Adds its rows for the picks to `rows`. Fails only if -i or -e leaves no function. */
struct error *view_as_asked(struct table *table, const struct picks *picks, struct row_list *rows);
