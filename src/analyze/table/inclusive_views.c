#include "inclusive_views.h"

#include <string.h>

#include "xperf/analyze/query/call_tree.h"
#include "xperf/analyze/query/symbol_filter.h"
#include "xperf/analyze/table/rows.h"
#include "xperf/base/id_map.h"

/* One call, as it appears under the callee and under the caller. */
struct call {
	struct row *as_caller;
	struct row *as_callee;
};

/* The arrays have an entry for each node; those of applications are unused. */
struct graph {
	struct table *table;
	const struct picks *picks;
	struct row_list *rows;
	struct call_tree tree;
	struct row_set functions;
	uint32_t *function_of_node;
	VECTOR(struct call) calls;
	struct id_map call_numbers; /* by caller and callee; from 1 */
	uint32_t *call_of_node;
};

static void graph_clear(struct graph *graph)
{
	call_tree_clear(&graph->tree);
	row_set_clear(&graph->functions);
	vector_clear(&graph->calls);
	id_map_clear(&graph->call_numbers);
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
					       graph->rows);
}

/* `caller` is NO_INDEX at the root of a stack, where `caller_key` is that of the application. */
static uint32_t find_call(struct graph *graph, uint32_t caller, struct row_key caller_key,
			  uint32_t callee)
{
	struct row *const *functions = graph->functions.rows.items;
	struct id_entry *entry = id_map_put(&graph->call_numbers, (uint64_t)caller << 32 | callee);

	if (!entry->number) {
		struct call call = { .as_caller = row_new(graph->table, caller_key),
				     .as_callee = row_new(graph->table, functions[callee]->key) };

		if (caller == NO_INDEX)
			call.as_caller->kind = ROW_APPLICATION;
		else
			vector_push(&functions[caller]->parts, call.as_callee);
		vector_push(&functions[callee]->callers, call.as_caller);
		vector_push(&graph->calls, call);
		entry->number = graph->calls.count;
	}
	return entry->number - 1;
}

static void find_calls(struct graph *graph)
{
	graph->call_of_node = xcalloc(graph->tree.nodes.count, sizeof(uint32_t));
	for (size_t i = 0; i < graph->tree.nodes.count; i++) {
		uint32_t parent = graph->tree.nodes.items[i].parent;

		if (parent != NO_INDEX)
			graph->call_of_node[i] =
				find_call(graph, graph->function_of_node[parent],
					  node_key(graph, parent), graph->function_of_node[i]);
	}
}

/* The call of a function with inlining is made by the innermost one, and enters the outermost. */
static uint32_t function_at(struct graph *graph, const struct arc_pick *pick, bool is_caller)
{
	struct table *table = graph->table;
	struct symbol_chain chain = symbolizer_chain(
		table->query->symbolizer, is_caller ? pick->arc->caller : pick->arc->callee);
	uint32_t symbol = chain.symbols[is_caller ? chain.count - 1 : 0];

	return row_set_find(&graph->functions, table,
			    row_key_for_symbol(table, pick->context->application, symbol),
			    graph->rows);
}

/* An arc does not tell where its samples fell, so only inclusive figures gain from it. */
static void add_arcs(struct graph *graph)
{
	/* Beside arcs, a sample without a caller is not the root of a stack. */
	vector_for_each(call, &graph->calls)
		if (graph->picks->arcs.count && call->as_caller->kind == ROW_APPLICATION)
			memset(call->as_caller->inclusive, 0,
			       graph->table->columns.count * sizeof(struct figure));
	vector_for_each(pick, &graph->picks->arcs) {
		if (pick->column == NO_INDEX)
			continue;

		uint32_t caller = function_at(graph, pick, true);
		uint32_t callee = function_at(graph, pick, false);
		struct row *calling = graph->functions.rows.items[caller];
		uint32_t number = find_call(graph, caller, calling->key, callee);
		const struct call *call = &graph->calls.items[number];
		const struct arc *arc = pick->arc;

		figure_add(&call->as_caller->inclusive[pick->column], arc->samples, arc->weight);
		figure_add(&call->as_callee->inclusive[pick->column], arc->samples, arc->weight);
		if (caller != callee)
			figure_add(&calling->inclusive[pick->column], arc->samples, arc->weight);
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
		call_tree_weigh(tree, graph->picks, column, figures);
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

/* Gives each caller as a share of all callers, and each callee likewise. */
static void share_among_themselves(struct table *table, struct row_list *calls,
				   enum row_order order)
{
	autofree struct figure *sums = xcalloc(table->columns.count, sizeof(*sums));

	vector_for_each(call, calls)
		for (size_t i = 0; (*call)->kind != ROW_APPLICATION && i < table->columns.count;
		     i++)
			sums[i].weight += (*call)->inclusive[i].weight;
	rows_finish(table, calls, order, sums);
}

static bool call_reaches_threshold(const struct table *table, const struct row *call)
{
	for (size_t i = 0; i < table->columns.count; i++)
		if (call->inclusive[i].percent >= table->options->threshold)
			return true;
	return call->kind == ROW_APPLICATION;
}

static void finish_side(struct table *table, const struct picks *picks, const struct row *function,
			struct row_list *calls, enum row_order order)
{
	if (table->options->conventions.calls_share_a_total || picks->arcs.count)
		share_among_themselves(table, calls, order);
	else
		rows_finish(table, calls, order, function->inclusive);
	if (table->options->conventions.calls_share_a_total)
		vector_keep_if(call, calls, call_reaches_threshold(table, *call));
}

static void finish_calls(struct table *table, const struct picks *picks, struct row *function)
{
	struct row *own = row_new(table, function->key);
	size_t size = table->columns.count * sizeof(struct figure);

	own->kind = ROW_SELF;
	memcpy(own->self, function->self, size);
	memcpy(own->inclusive, function->self, size);
	vector_push(&function->parts, own);
	finish_side(table, picks, function, &function->callers, ORDER_LARGEST_LAST);
	finish_side(table, picks, function, &function->parts, ORDER_LARGEST_FIRST);
}

void gather_inclusive(struct table *table, const struct picks *picks, struct row_list *rows)
{
	scoped(graph) graph = { .table = table, .picks = picks, .rows = rows };

	call_tree_build(table->query, picks, (struct call_tree_shape){ 0 }, &graph.tree);
	find_functions(&graph);
	if (table->options->view == VIEW_CALLS)
		find_calls(&graph);
	weigh(&graph);
	if (table->options->view == VIEW_CALLS)
		add_arcs(&graph);
}

struct error *view_inclusive(struct table *table, const struct picks *picks, struct row_list *rows)
{
	gather_inclusive(table, picks, rows);
	vector_keep_if(
		row, rows,
		symbol_filter_includes(table->query->symbol_filter, (*row)->key.symbol) &&
			!symbol_filter_excludes(table->query->symbol_filter, (*row)->key.symbol));
	if (!rows->count)
		return picks_no_symbol_error(table->query);
	rows_apply_threshold(table, rows);
	rows_finish(table, rows, ORDER_AS_ASKED, NULL);
	if (table->options->view == VIEW_CALLS)
		vector_for_each(row, rows)
			finish_calls(table, picks, *row);
	return NULL;
}
