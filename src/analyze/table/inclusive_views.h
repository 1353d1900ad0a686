/* Functions with the samples in and below them, and the calls between them. */
#pragma once

#include "xperf/analyze/table/table.h"

/* Adds to `rows`. Fails if -i or -e leaves no function. */
struct error *view_inclusive(struct table *table, const struct picks *picks, struct row_list *rows);
/* Only adds and weighs a row for each function. */
void gather_inclusive(struct table *table, const struct picks *picks, struct row_list *rows);
