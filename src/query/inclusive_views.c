/* Functions with the samples in and below them, and the calls between them. */
#include <string.h>

#include "call_tree.h"
#include "rows.h"

/* One call, as it appears under the callee and under the caller. */
struct call {
	struct row *as_caller;
	struct row *as_callee;
};

/* The arrays have an entry for each node; those of applications are unused. */
struct graph {
	struct table *table;
	struct call_tree tree;
	struct row_set functions;
	uint32_t *function_of_node;
	VECTOR(struct call) calls;
	uint32_t *call_of_node;
};

static void graph_clear(struct graph *graph)
{
	call_tree_clear(&graph->tree);
	row_set_clear(&graph->functions);
	vector_clear(&graph->calls);
	free(graph->function_of_node);
	free(graph->call_of_node);
}

static struct row_key node_key(const struct graph *graph, uint32_t index)
{
	const struct call_node *node = &graph->tree.nodes.items[index];

	return row_key_for_symbol(graph->table, node->application, node->symbol);
}

static void find_functions(struct graph *graph)
{
	graph->function_of_node = xcalloc(graph->tree.nodes.count, sizeof(uint32_t));
	for (size_t i = 0; i < graph->tree.nodes.count; i++)
		graph->function_of_node[i] =
			graph->tree.nodes.items[i].parent == NO_INDEX
				? NO_INDEX
				: row_set_find(&graph->functions, graph->table, node_key(graph, i),
					       &graph->table->rows);
}

static void find_calls(struct graph *graph)
{
	struct row *const *functions = graph->functions.rows.items;
	scoped(id_map) known = { 0 };

	graph->call_of_node = xcalloc(graph->tree.nodes.count, sizeof(uint32_t));
	for (size_t i = 0; i < graph->tree.nodes.count; i++) {
		uint32_t parent = graph->tree.nodes.items[i].parent;

		if (parent == NO_INDEX)
			continue;

		uint32_t caller = graph->function_of_node[parent];
		uint32_t callee = graph->function_of_node[i];
		struct id_entry *entry = id_map_put(&known, (uint64_t)caller << 32 | callee);

		if (!entry->number) {
			struct call call = {
				.as_caller = row_new(graph->table, node_key(graph, parent)),
				.as_callee = row_new(graph->table, node_key(graph, i)),
			};

			vector_push(&functions[callee]->callers, call.as_caller);
			if (caller != NO_INDEX)
				vector_push(&functions[caller]->parts, call.as_callee);
			vector_push(&graph->calls, call);
			entry->number = graph->calls.count;
		}
		graph->call_of_node[i] = entry->number - 1;
	}
}

static void charge(struct row *row, size_t column, const struct node_figures *node, bool outermost)
{
	figure_add(&row->self[column], node->self.samples, node->self.weight);
	if (outermost)
		figure_add(&row->inclusive[column], node->inclusive.samples,
			   node->inclusive.weight);
}

static void weigh(struct graph *graph)
{
	const struct call_tree *tree = &graph->tree;
	autofree struct node_figures *figures = xcalloc(tree->nodes.count, sizeof(*figures));
	autofree bool *outermost_function = call_tree_find_outermost(tree, graph->function_of_node,
								     graph->functions.rows.count);
	autofree bool *outermost_call =
		graph->calls.count
			? call_tree_find_outermost(tree, graph->call_of_node, graph->calls.count)
			: NULL;

	for (size_t column = 0; column < graph->table->columns.count; column++) {
		call_tree_weigh(tree, graph->table->query, column, figures);
		for (size_t i = 0; i < tree->nodes.count; i++) {
			if (graph->function_of_node[i] == NO_INDEX)
				continue;
			charge(graph->functions.rows.items[graph->function_of_node[i]], column,
			       &figures[i], outermost_function[i]);
			if (!outermost_call)
				continue;

			const struct call *call = &graph->calls.items[graph->call_of_node[i]];

			charge(call->as_caller, column, &figures[i], outermost_call[i]);
			charge(call->as_callee, column, &figures[i], outermost_call[i]);
		}
	}
}

static void keep_chosen_functions(struct table *table)
{
	size_t kept = 0;

	vector_for_each(row, &table->rows)
		if (filter_includes_symbol(table->query, (*row)->key.symbol) &&
		    !filter_excludes_symbol(table->query, (*row)->key.symbol))
			table->rows.items[kept++] = *row;
	table->rows.count = kept;
}

static void finish_calls(struct table *table, struct row *function)
{
	struct row *own = row_new(table, function->key);
	size_t size = table->columns.count * sizeof(struct figure);

	own->kind = ROW_SELF;
	memcpy(own->self, function->self, size);
	memcpy(own->inclusive, function->self, size);
	vector_push(&function->parts, own);
	rows_finish(table, &function->callers, ORDER_LARGEST_LAST, function->inclusive);
	rows_finish(table, &function->parts, ORDER_LARGEST_FIRST, function->inclusive);
}

struct error *view_inclusive(struct table *table)
{
	scoped(graph) graph = { .table = table };
	bool with_calls = table->options->view == VIEW_CALLS;

	call_tree_build(table->query, (struct call_tree_shape){ 0 }, &graph.tree);
	find_functions(&graph);
	if (with_calls)
		find_calls(&graph);
	weigh(&graph);
	keep_chosen_functions(table);
	if (!table->rows.count)
		return filter_no_symbol_error(table->query);
	rows_apply_threshold(table);
	rows_finish(table, &table->rows, ORDER_AS_ASKED, NULL);
	if (with_calls)
		vector_for_each(row, &table->rows)
			finish_calls(table, *row);
	return NULL;
}
