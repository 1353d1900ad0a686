#include "inclusive_views.h"

#include <string.h>

#include "xperf/analyze/query/call_tree.h"
#include "xperf/analyze/query/symbol_filter.h"
#include "xperf/analyze/table/rows.h"

/* Calls are many, so they get their rows only once the tree is gone. */
struct call {
	uint32_t caller; /* NO_INDEX at the root of a stack */
	uint32_t callee;
	uint32_t root; /* the symbol of the application that it was first seen in */
	uint32_t on_stack;
};

struct call_figures {
	uint64_t self_samples;
	uint64_t self_weight;
	uint64_t samples;
	uint64_t weight;
};

/* What a symbol stands for under the application that was entered last. */
struct known_symbol {
	uint32_t root_plus_one;
	uint32_t function;
};

struct open_call {
	uint32_t function;
	uint32_t call;
};

struct graph {
	struct table *table;
	const struct picks *picks;
	struct row_list *rows;
	struct call_tree tree;
	struct row_set functions;
	VECTOR(struct call) calls;
	VECTOR(struct call_figures) call_figures; /* by call, then by column */
	struct hash_index call_index;

	/* Of the walk. */
	size_t column;
	uint32_t root; /* an application's symbol */
	VECTOR(struct known_symbol) symbols;
	VECTOR(uint32_t) on_stack; /* by function */
	VECTOR(struct open_call) stack;
};

static void graph_clear(struct graph *graph)
{
	call_tree_clear(&graph->tree);
	row_set_clear(&graph->functions);
	vector_clear(&graph->calls);
	vector_clear(&graph->call_figures);
	hash_index_clear(&graph->call_index);
	vector_clear(&graph->symbols);
	vector_clear(&graph->on_stack);
	vector_clear(&graph->stack);
}

static struct row_key key_under(const struct graph *graph, uint32_t root, uint32_t symbol)
{
	const struct table *table = graph->table;

	return row_key_for_symbol(table, symbolizer_symbol(table->query->symbolizer, root)->image,
				  symbol);
}

static uint32_t find_function(struct graph *graph, uint32_t symbol)
{
	while (graph->symbols.count <= symbol)
		vector_push(&graph->symbols, { 0 });

	struct known_symbol *known = &graph->symbols.items[symbol];

	if (known->root_plus_one != graph->root + 1) {
		known->root_plus_one = graph->root + 1;
		known->function = row_set_find(&graph->functions, graph->table,
					       key_under(graph, graph->root, symbol), graph->rows);
		if (known->function == graph->on_stack.count)
			vector_push(&graph->on_stack, 0);
	}
	return known->function;
}

static uint32_t find_call(struct graph *graph, uint32_t caller, uint32_t callee)
{
	uint64_t hash = hash_mix(0, (uint64_t)caller << 32 | callee);

	hash_index_for_each(call, &graph->call_index, hash)
		if (graph->calls.items[call].caller == caller &&
		    graph->calls.items[call].callee == callee)
			return call;
	hash_index_add(&graph->call_index, hash, graph->calls.count);
	vector_push(&graph->calls, { caller, callee, graph->root, 0 });
	for (size_t i = 0; i < graph->table->columns.count; i++)
		vector_push(&graph->call_figures, { 0 });
	return graph->calls.count - 1;
}

static struct call_figures *figures_of(const struct graph *graph, uint32_t call, size_t column)
{
	return &graph->call_figures.items[call * graph->table->columns.count + column];
}

static void enter_node(void *context, uint32_t node, uint32_t depth, const struct figure *self)
{
	struct graph *graph = context;
	uint32_t symbol = graph->tree.nodes.items[node].symbol;
	struct open_call entered = { NO_INDEX, NO_INDEX };

	(void)self;
	if (!depth) {
		graph->root = symbol;
	} else {
		entered.function = find_function(graph, symbol);
		graph->on_stack.items[entered.function]++;
	}
	if (depth && graph->table->options->view == VIEW_CALLS) {
		entered.call =
			find_call(graph, vector_last(&graph->stack)->function, entered.function);
		graph->calls.items[entered.call].on_stack++;
	}
	vector_push(&graph->stack, entered);
}

/* Only the outermost node of a function or a call is charged with what lies below it, so a sample
 * counts once however it recursed. */
static void leave_node(void *context, uint32_t node, const struct node_figures *figures)
{
	struct graph *graph = context;
	struct open_call left = graph->stack.items[--graph->stack.count];

	(void)node;
	if (left.function == NO_INDEX)
		return;

	struct row *row = graph->functions.rows.items[left.function];

	figure_add(&row->self[graph->column], figures->self.samples, figures->self.weight);
	if (--graph->on_stack.items[left.function] == 0)
		figure_add(&row->inclusive[graph->column], figures->inclusive.samples,
			   figures->inclusive.weight);
	if (left.call == NO_INDEX)
		return;

	struct call_figures *call = figures_of(graph, left.call, graph->column);

	call->self_samples += figures->self.samples;
	call->self_weight += figures->self.weight;
	if (--graph->calls.items[left.call].on_stack == 0) {
		call->samples += figures->inclusive.samples;
		call->weight += figures->inclusive.weight;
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
	vector_for_each(pick, &graph->picks->arcs) {
		if (pick->column == NO_INDEX)
			continue;

		uint32_t caller = function_at(graph, pick, true);
		uint32_t callee = function_at(graph, pick, false);
		struct row *calling = graph->functions.rows.items[caller];
		struct call_figures *call =
			figures_of(graph, find_call(graph, caller, callee), pick->column);
		const struct arc *arc = pick->arc;

		call->samples += arc->samples;
		call->weight += arc->weight;
		if (caller != callee)
			figure_add(&calling->inclusive[pick->column], arc->samples, arc->weight);
	}
}

static struct row *call_row(struct graph *graph, uint32_t call, struct row_key key)
{
	struct row *row = row_new(graph->table, key);
	/* Beside arcs, a sample without a caller is not the root of a stack. */
	bool is_false_root =
		graph->picks->arcs.count && graph->calls.items[call].caller == NO_INDEX;

	for (size_t i = 0; i < graph->table->columns.count; i++) {
		const struct call_figures *figures = figures_of(graph, call, i);

		figure_add(&row->self[i], figures->self_samples, figures->self_weight);
		if (!is_false_root)
			figure_add(&row->inclusive[i], figures->samples, figures->weight);
	}
	return row;
}

/* Each call appears under the callee and under the caller. */
static void add_call_rows(struct graph *graph)
{
	struct row *const *functions = graph->functions.rows.items;

	for (uint32_t i = 0; i < graph->calls.count; i++) {
		const struct call *call = &graph->calls.items[i];
		struct row *callee = functions[call->callee];

		if (call->caller == NO_INDEX) {
			struct row *root =
				call_row(graph, i, key_under(graph, call->root, call->root));

			root->kind = ROW_APPLICATION;
			vector_push(&callee->callers, root);
			continue;
		}
		vector_push(&callee->callers, call_row(graph, i, functions[call->caller]->key));
		vector_push(&functions[call->caller]->parts, call_row(graph, i, callee->key));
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
	for (; graph.column < table->columns.count; graph.column++)
		call_tree_walk(&graph.tree, picks, graph.column,
			       &(struct call_visitor){ &graph, enter_node, leave_node, NULL });
	call_tree_clear(&graph.tree);
	if (table->options->view == VIEW_CALLS) {
		add_arcs(&graph);
		add_call_rows(&graph);
	}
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
