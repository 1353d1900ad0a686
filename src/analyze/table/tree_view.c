#include "tree_view.h"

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

static struct row *add_branch(struct table *table, struct row_key key, bool is_recursive)
{
	struct row *row = row_new(table, key);

	row->slot = table->branches.count;
	vector_push(&table->branches, (struct branch){ .is_recursive = is_recursive });
	return row;
}

static void show_node(struct pruning *pruning, size_t index)
{
	const struct call_node *node = &pruning->tree.nodes.items[index];
	struct row_key key = row_key_for_symbol(pruning->table, node->application, node->symbol);

	key.application = node->application;

	struct row *row = add_branch(pruning->table, key, node->is_recursive);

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
		if (!pruning->remainder[parent]) {
			struct row_key key = NO_KEY;

			key.application = pruning->tree.nodes.items[i].application;
			pruning->remainder[parent] = add_branch(pruning->table, key, false);
			pruning->remainder[parent]->kind = ROW_PRUNED;
		}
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

static void finish_children(struct pruning *pruning, size_t node)
{
	struct row_list *children = &pruning->shown[node]->parts;
	struct row_list remainder = { .items = &pruning->remainder[node], .count = 1 };

	rows_finish(pruning->table, children, ORDER_AS_ASKED, NULL);
	if (children->count && pruning->remainder[node] &&
	    row_reaches_threshold(pruning->table, pruning->remainder[node])) {
		rows_finish(pruning->table, &remainder, ORDER_AS_ASKED, NULL);
		vector_push(children, pruning->remainder[node]);
	}
}

static void push_siblings(struct table *table, struct row_list *pending,
			  const struct row_list *siblings, uint32_t depth)
{
	for (size_t i = siblings->count; i-- > 0;) {
		struct row *row = siblings->items[i];
		struct branch *branch = &table->branches.items[row->slot];

		branch->depth = depth;
		branch->is_first = i == 0;
		branch->is_last = i == siblings->count - 1;
		vector_push(pending, row);
	}
}

static void list_depth_first(struct table *table, const struct row_list *roots,
			     struct row_list *rows)
{
	struct row_list pending = { 0 };

	push_siblings(table, &pending, roots, 0);
	while (pending.count) {
		struct row *row = pending.items[--pending.count];

		vector_push(rows, row);
		push_siblings(table, &pending, &row->parts,
			      table->branches.items[row->slot].depth + 1);
		vector_clear(&row->parts);
	}
	vector_clear(&pending);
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
	rows_finish(table, &pruning.roots, ORDER_AS_ASKED, NULL);
	for (size_t i = 0; i < count; i++)
		if (pruning.shown[i])
			finish_children(&pruning, i);
	list_depth_first(table, &pruning.roots, rows);
	return NULL;
}
