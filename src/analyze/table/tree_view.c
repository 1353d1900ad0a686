#include "tree_view.h"

#include "branches.h"
#include "xperf/analyze/query/call_tree.h"
#include "xperf/analyze/table/rows.h"
#include "xperf/base/id_map.h"

struct shown_node {
	struct row *row;
	struct row *remainder; /* the sum of its pruned children; NULL if there are none */
};

struct pruning {
	struct table *table;
	struct call_tree tree;
	size_t column; /* that is being walked */
	bool has_samples;
	bool *is_shown; /* for each node */
	struct id_map places; /* by node, in `shown` */
	VECTOR(struct shown_node) shown;
	struct row_list roots;
};

static void pruning_clear(struct pruning *pruning)
{
	call_tree_clear(&pruning->tree);
	free(pruning->is_shown);
	id_map_clear(&pruning->places);
	vector_clear(&pruning->shown);
	vector_clear(&pruning->roots);
}

static struct shown_node *shown_node(const struct pruning *pruning, uint32_t node)
{
	return node != NO_INDEX && pruning->is_shown[node]
		       ? &pruning->shown.items[id_map_find(&pruning->places, node)->number]
		       : NULL;
}

/* A parent outweighs its child, so it is shown if that is. */
static void choose_node(void *context, uint32_t node, const struct node_figures *figures)
{
	struct pruning *pruning = context;

	if (figure_is_empty(&figures->inclusive))
		return;
	pruning->has_samples = true;
	if (weight_reaches_threshold(pruning->table, pruning->column, figures->inclusive.weight))
		pruning->is_shown[node] = true;
}

static void add_row(struct pruning *pruning, uint32_t index)
{
	const struct call_node *node = &pruning->tree.nodes.items[index];
	const struct shown_node *parent = shown_node(pruning, node->parent);
	uint32_t application =
		parent ? parent->row->key.application
		       : symbolizer_symbol(pruning->table->query->symbolizer, node->symbol)->image;
	struct row *row = branch_new(pruning->table, application, node->symbol, node->is_recursive);

	vector_push(parent ? &parent->row->parts : &pruning->roots, row);
	id_map_put(&pruning->places, index)->number = pruning->shown.count;
	vector_push(&pruning->shown, { .row = row });
}

static void weigh_node(void *context, uint32_t node, const struct node_figures *figures)
{
	struct pruning *pruning = context;
	struct table *table = pruning->table;
	struct shown_node *own = shown_node(pruning, node);
	struct shown_node *parent =
		own ? NULL : shown_node(pruning, pruning->tree.nodes.items[node].parent);

	if (own) {
		own->row->self[pruning->column] = figures->self;
		own->row->inclusive[pruning->column] = figures->inclusive;
	}
	if (!parent)
		return;
	if (!parent->remainder)
		parent->remainder = branch_new_remainder(table, parent->row->key.application);
	table->branches.items[parent->remainder->slot].pruned += pruning->column == 0;
	figure_add(&parent->remainder->inclusive[pruning->column], figures->inclusive.samples,
		   figures->inclusive.weight);
}

static void walk_columns(struct pruning *pruning, const struct picks *picks,
			 struct call_visitor visitor)
{
	visitor.context = pruning;
	for (pruning->column = 0; pruning->column < pruning->table->columns.count;
	     pruning->column++)
		call_tree_walk(&pruning->tree, picks, pruning->column, &visitor);
}

struct error *view_tree(struct table *table, const struct picks *picks, struct row_list *rows)
{
	struct call_tree_shape shape = { .fold_recursion = true, .start_at_included = true };
	scoped(pruning) pruning = { .table = table };

	call_tree_build(table->query, picks, shape, &pruning.tree);
	pruning.is_shown = xcalloc(pruning.tree.nodes.count, sizeof(bool));
	walk_columns(&pruning, picks, (struct call_visitor){ .leave = choose_node });
	if (!pruning.has_samples)
		return picks_no_symbol_error(table->query);
	for (uint32_t i = 0; i < pruning.tree.nodes.count; i++)
		if (pruning.is_shown[i])
			add_row(&pruning, i);
	walk_columns(&pruning, picks, (struct call_visitor){ .leave = weigh_node });
	vector_for_each(shown, &pruning.shown)
		branch_finish_children(table, shown->row, shown->remainder);
	branches_list(table, &pruning.roots, rows);
	return NULL;
}
