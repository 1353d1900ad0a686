/* The rows of any view, as the one flat list that a terminal shows. */
#pragma once

#include "xperf/analyze/table/table.h"
#include "xperf/present/canvas/canvas.h"

struct line {
	const struct row *row; /* NULL for a remark, or with no name for a blank line */
	const char *lead; /* arrows or the tree's guides, before the name */
	const char *name;
	const char *file; /* beside the name; may be "" */
	const char *program; /* that a function ran in; may be "" */
	enum style style;
	bool is_call; /* its figures are those of one call */
	bool is_only_child; /* of the line before, in a tree */
	bool is_chain; /* it has several names */

	/* Set by the grid. */
	size_t lead_width;
	const char *mark; /* after the name */
};

/* All zero is empty. */
struct lines {
	struct line *items;
	size_t count;
	size_t capacity;
	struct string_pool texts;
};

/* No list under a row is longer than `longest_list`. */
void lines_list(struct lines *lines, const struct table *table, size_t longest_list);
void lines_clear(struct lines *lines);

/* The result lasts as long as the lines. */
const char *lines_keep(struct lines *lines, const char *format, ...) PRINTF_LIKE(2, 3);
