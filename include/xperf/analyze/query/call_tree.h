/* The selected stacks as a tree of symbols under each application. Everything here takes time in
 * proportion to the number of nodes, however deep they lie. There may be a hundred nodes to a pick,
 * so a node is kept small, and figures exist only during a walk. */
#pragma once

#include "xperf/analyze/query/picks.h"

/* A node's index exceeds its parent's, and mostly by one. */
struct call_node {
	uint32_t parent; /* NO_INDEX for an application */
	uint32_t symbol : 29;
	uint32_t is_recursive : 1;
	uint32_t has_branches : 1;
	uint32_t has_picks : 1;
};

/* Pairs of a node, in the high half, and another index; sorted. */
struct call_links {
	uint64_t *items;
	size_t count;
	size_t capacity;
};

struct call_tree_shape {
	bool fold_recursion; /* a function's calls to itself stay in its node */
	bool start_at_included; /* drop the callers of the selection's functions, and other stacks
				 */
	bool omits_marker_in_old_recordings; /* inferred ones get no marker if their recording kept
					      * no reasons
					      */
	bool by_name; /* symbols that read the same are one */
};

/* All zero is empty. */
struct call_tree {
	VECTOR(struct call_node) nodes;
	uint32_t *node_of_pick; /* NO_INDEX if it was dropped */
	struct call_links branches; /* to each child that does not directly follow its parent */
	struct call_links picks;
};

void call_tree_build(const struct query *query, const struct picks *picks,
		     struct call_tree_shape shape, struct call_tree *tree);
void call_tree_clear(struct call_tree *tree);

struct node_figures {
	struct figure self;
	struct figure inclusive;
};

/* Any of the functions may be NULL. An application has the depth 0. */
struct call_visitor {
	void *context;
	void (*enter)(void *context, uint32_t node, uint32_t depth, const struct figure *self);
	void (*leave)(void *context, uint32_t node, const struct node_figures *figures);
	int (*compare)(void *context, uint32_t a,
		       uint32_t b); /* siblings are entered in this order */
};

/* Depth first, with the figures of one column. */
void call_tree_walk(const struct call_tree *tree, const struct picks *picks, size_t column,
		    const struct call_visitor *visitor);
