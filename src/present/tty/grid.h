/* Lays a table out for a terminal: figures, a bar, and names that fit what is left. */
#pragma once

#include "printer.h"
#include "xperf/analyze/table/table.h"

struct grid_options {
	bool has_titles;
	size_t most_lines;
	size_t longest_list; /* under a row: its callers, or the functions of a thread */
};

void grid_print(struct printer *printer, const struct table *table, struct grid_options options);
