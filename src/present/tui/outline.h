/* The rows of a tree, linked so that they can be walked in any direction. */
#pragma once

#include "xperf/analyze/table/table.h"

/* Node 0 is the whole, above the applications; it has no row. The others follow depth first. */
struct node {
	const struct row *row;
	uint64_t key; /* of its path, which holds from one query to the next */
	uint64_t offset; /* the weight that lies before it in a flame graph */
	uint32_t parent;
	uint32_t end; /* the node after its last descendant */
	uint32_t depth;
	uint32_t forks; /* how many of it and its ancestors have siblings */
	bool has_siblings;
	bool is_last; /* of those */
};

/* All zero is empty. */
struct outline {
	struct node *items;
	size_t count;
	size_t capacity;
	const struct table *table;
	size_t column;
};

void outline_build(struct outline *outline, const struct table *table, size_t column);
void outline_clear(struct outline *outline);

struct figure outline_figure(const struct outline *outline, uint32_t node);
/* The caller frees it. */
NEVER_NULL char *outline_name(const struct outline *outline, uint32_t node);

static inline bool outline_has_children(const struct outline *outline, uint32_t node)
{
	return outline->items[node].end > node + 1;
}

static inline bool outline_holds(const struct outline *outline, uint32_t node, uint32_t inner)
{
	return node <= inner && inner < outline->items[node].end;
}

/* Each gives 0 if there is no such node. */
uint32_t outline_find(const struct outline *outline, uint64_t key);
uint32_t outline_heaviest_match(const struct outline *outline, const char *search);
/* Goes round at the end. `step` is 1 or -1. */
uint32_t outline_next_match(const struct outline *outline, const char *search, uint32_t from,
			    int step);
/* The last of the nodes that nearly all samples pass through, such as main. */
uint32_t outline_trunk_end(const struct outline *outline);

bool outline_matches(const struct outline *outline, uint32_t node, const char *search);

/* Never 0, and the same for the same function in any query. */
uint64_t function_key(const struct function_id *function);
struct function_id row_function(const struct table *table, const struct row *row);
/* The short name of the row's file. */
const char *row_file_name(const struct table *table, const struct row *row);
