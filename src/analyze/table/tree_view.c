#include "tree_view.h"

#include "branches.h"
#include "xperf/analyze/query/call_tree.h"
#include "xperf/analyze/table/rows.h"

/* The arrays have an entry for each node. */
struct pruning {
	struct table *table;
	const struct picks *picks;
	struct call_tree tree;
	struct node_figures *figures;
	struct row **shown; /* NULL if the node is pruned */
	struct row **remainder; /* the sum of its pruned children; NULL if there are none */
	struct row_list roots;
};

static void pruning_clear(struct pruning *pruning)
{
	call_tree_clear(&pruning->tree);
	free(pruning->figures);
	free(pruning->shown);
	free(pruning->remainder);
	vector_clear(&pruning->roots);
}

static void show_node(struct pruning *pruning, size_t index)
{
	const struct call_node *node = &pruning->tree.nodes.items[index];
	struct row *row =
		branch_new(pruning->table, node->application, node->symbol, node->is_recursive);

	pruning->shown[index] = row;
	vector_push(node->parent == NO_INDEX ? &pruning->roots
					     : &pruning->shown[node->parent]->parts,
		    row);
}

/* A parent outweighs its child, so it is shown before it. */
static bool choose_nodes(struct pruning *pruning)
{
	const struct table *table = pruning->table;
	bool any_samples = false;

	for (size_t column = 0; column < table->columns.count; column++) {
		call_tree_weigh(&pruning->tree, pruning->picks, column, pruning->figures);
		for (size_t i = 0; i < pruning->tree.nodes.count; i++) {
			const struct figure *inclusive = &pruning->figures[i].inclusive;

			any_samples |= !figure_is_empty(inclusive);
			if (!pruning->shown[i] && !figure_is_empty(inclusive) &&
			    weight_reaches_threshold(table, column, inclusive->weight))
				show_node(pruning, i);
		}
	}
	return any_samples;
}

static void add_remainders(struct pruning *pruning)
{
	for (size_t i = 0; i < pruning->tree.nodes.count; i++) {
		uint32_t parent = pruning->tree.nodes.items[i].parent;

		if (pruning->shown[i] || parent == NO_INDEX || !pruning->shown[parent])
			continue;
		if (!pruning->remainder[parent])
			pruning->remainder[parent] = branch_new_remainder(
				pruning->table, pruning->tree.nodes.items[i].application);
		pruning->table->branches.items[pruning->remainder[parent]->slot].pruned++;
	}
}

static void weigh(struct pruning *pruning)
{
	for (size_t column = 0; column < pruning->table->columns.count; column++) {
		call_tree_weigh(&pruning->tree, pruning->picks, column, pruning->figures);
		for (size_t i = 0; i < pruning->tree.nodes.count; i++) {
			const struct node_figures *node = &pruning->figures[i];
			uint32_t parent = pruning->tree.nodes.items[i].parent;

			if (pruning->shown[i]) {
				pruning->shown[i]->self[column] = node->self;
				pruning->shown[i]->inclusive[column] = node->inclusive;
			} else if (parent != NO_INDEX && pruning->remainder[parent]) {
				figure_add(&pruning->remainder[parent]->inclusive[column],
					   node->inclusive.samples, node->inclusive.weight);
			}
		}
	}
}

struct error *view_tree(struct table *table, const struct picks *picks, struct row_list *rows)
{
	struct call_tree_shape shape = { .fold_recursion = true, .start_at_included = true };
	scoped(pruning) pruning = { .table = table, .picks = picks };

	call_tree_build(table->query, picks, shape, &pruning.tree);

	size_t count = pruning.tree.nodes.count;

	pruning.figures = xcalloc(count, sizeof(*pruning.figures));
	pruning.shown = xcalloc(count, sizeof(*pruning.shown));
	pruning.remainder = xcalloc(count, sizeof(*pruning.remainder));
	if (!choose_nodes(&pruning))
		return picks_no_symbol_error(table->query);
	add_remainders(&pruning);
	weigh(&pruning);
	for (size_t i = 0; i < count; i++)
		if (pruning.shown[i])
			branch_finish_children(table, pruning.shown[i], pruning.remainder[i]);
	branches_list(table, &pruning.roots, rows);
	return NULL;
}
