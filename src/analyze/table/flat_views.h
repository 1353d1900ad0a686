/* The views that look only at where samples fell. Each adds its rows to `rows`. */
#pragma once

#include "xperf/analyze/table/table.h"

void view_images(struct table *table, const struct picks *picks, struct row_list *rows);
void view_symbols(struct table *table, const struct picks *picks, struct row_list *rows);
/* Only adds and weighs a row for each function. */
void gather_symbols(struct table *table, const struct picks *picks, struct row_list *rows);
