/* The selected stacks as a tree of symbols under each application. Everything here takes time in
 * proportion to the number of nodes, however deep they lie. */
#pragma once

#include "xperf/analyze/query/picks.h"

/* A node's index exceeds its parent's. Absent links are NO_INDEX. */
struct call_node {
	uint32_t parent;
	uint32_t symbol;
	uint32_t application;
	uint32_t first_child;
	uint32_t next_sibling;
	bool is_recursive;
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
};

void call_tree_build(const struct query *query, const struct picks *picks,
		     struct call_tree_shape shape, struct call_tree *tree);
void call_tree_clear(struct call_tree *tree);

struct node_figures {
	struct figure self;
	struct figure inclusive;
};

/* Fills an entry for each node. */
void call_tree_weigh(const struct call_tree *tree, const struct picks *picks, size_t column,
		     struct node_figures *figures);

/* Whether each node is the outermost on its stack with its key. Counting only those counts a
 * sample once, however it recursed. Keys are below `key_count`. The caller frees the result. */
NEVER_NULL bool *call_tree_find_outermost(const struct call_tree *tree, const uint32_t *keys,
					  size_t key_count);
