/* Stacks share their outer frames but seldom their inner ones, so a whole inverted tree would be
 * many times the size of the profile. Instead each pick climbs the ordinary tree, a step at a time,
 * and stops once the picks that share its way are under the threshold. */
#include "caller_tree_view.h"

#include "branches.h"
#include "xperf/analyze/query/call_tree.h"
#include "xperf/analyze/query/symbol_filter.h"
#include "xperf/analyze/table/rows.h"
#include "xperf/base/id_map.h"

/* The picks that have come the same way so far, as a linked list. */
struct bundle {
	uint32_t first_pick;
	uint32_t symbol; /* that they have reached */
	struct row *row;
};

struct bundles {
	struct bundle *items;
	size_t count;
	size_t capacity;
};

struct climb {
	struct table *table;
	const struct picks *picks;
	struct call_tree tree;
	uint32_t *node_of_pick; /* the next that it enters */
	uint32_t *next_pick;
	struct figure *sums; /* of one bundle, for each column */
	struct bundles pending;
	struct row_list roots;
};

static void climb_clear(struct climb *climb)
{
	call_tree_clear(&climb->tree);
	free(climb->node_of_pick);
	free(climb->next_pick);
	free(climb->sums);
	vector_clear(&climb->pending);
	vector_clear(&climb->roots);
}

static void bundles_clear(struct bundles *bundles)
{
	vector_clear(bundles);
}

/* `numbers` finds the bundle of a symbol, from 1. */
static void join(struct climb *climb, struct bundles *bundles, struct id_map *numbers,
		 uint32_t symbol, uint32_t pick)
{
	struct id_entry *number = id_map_put(numbers, symbol);

	if (!number->number || !bundles->count) {
		vector_push(bundles, { .first_pick = NO_INDEX, .symbol = symbol });
		number->number = bundles->count;
	}
	climb->next_pick[pick] = bundles->items[number->number - 1].first_pick;
	bundles->items[number->number - 1].first_pick = pick;
}

/* Fills `sums`, and returns whether they reach the threshold. */
static bool weigh(struct climb *climb, const struct bundle *bundle)
{
	size_t columns = climb->table->columns.count;
	bool is_shown = false;

	for (size_t i = 0; i < columns; i++)
		climb->sums[i] = (struct figure){ 0 };
	for (uint32_t index = bundle->first_pick; index != NO_INDEX;
	     index = climb->next_pick[index]) {
		const struct pick *pick = &climb->picks->counts.items[index];

		figure_add(&climb->sums[pick->column], pick->count->samples, pick->count->weight);
	}
	for (size_t i = 0; i < columns; i++)
		is_shown |= !figure_is_empty(&climb->sums[i]) &&
			    weight_reaches_threshold(climb->table, i, climb->sums[i].weight);
	return is_shown;
}

static void add_sums(const struct climb *climb, struct row *row)
{
	for (size_t i = 0; i < climb->table->columns.count; i++)
		figure_add(&row->inclusive[i], climb->sums[i].samples, climb->sums[i].weight);
}

/* Gives the bundle, which has just been weighed, its row. */
static void show(struct climb *climb, struct bundle bundle, uint32_t application,
		 struct row_list *siblings)
{
	bundle.row = branch_new(climb->table, application, bundle.symbol, false);
	add_sums(climb, bundle.row);
	vector_push(siblings, bundle.row);
	vector_push(&climb->pending, bundle);
}

/* Moves each member past the function that it has entered. */
static void step(struct climb *climb, const struct bundle *bundle)
{
	struct branch *branch = &climb->table->branches.items[bundle->row->slot];

	for (uint32_t index = bundle->first_pick; index != NO_INDEX;
	     index = climb->next_pick[index]) {
		const struct pick *pick = &climb->picks->counts.items[index];
		const struct call_node *node = &climb->tree.nodes.items[climb->node_of_pick[index]];

		if (climb->node_of_pick[index] == climb->tree.node_of_pick[index])
			figure_add(&bundle->row->self[pick->column], pick->count->samples,
				   pick->count->weight);
		branch->is_recursive |= node->is_recursive;
		climb->node_of_pick[index] = node->parent;
	}
}

/* Divides a bundle by the functions that its members enter next. */
static void divide(struct climb *climb, struct bundle bundle)
{
	uint32_t application = bundle.row->key.application;
	scoped(bundles) parts = { 0 };
	scoped(id_map) numbers = { 0 };
	struct row *remainder = NULL;

	for (uint32_t pick = bundle.first_pick, next; pick != NO_INDEX; pick = next) {
		const struct call_node *node = &climb->tree.nodes.items[climb->node_of_pick[pick]];

		next = climb->next_pick[pick];
		if (node->parent != NO_INDEX)
			join(climb, &parts, &numbers, node->symbol, pick);
	}
	vector_for_each(part, &parts) {
		if (weigh(climb, part)) {
			show(climb, *part, application, &bundle.row->parts);
			step(climb, vector_last(&climb->pending));
			continue;
		}
		remainder = remainder ?: branch_new_remainder(climb->table, application);
		add_sums(climb, remainder);
		climb->table->branches.items[remainder->slot].pruned++;
	}
	branch_finish_children(climb->table, bundle.row, remainder);
}

/* For each node, the innermost at or above it that -i includes, or NO_INDEX. The caller frees it.
 */
static uint32_t *find_starts(const struct climb *climb)
{
	uint32_t *starts = xcalloc(climb->tree.nodes.count, sizeof(*starts));

	for (uint32_t i = 0; i < climb->tree.nodes.count; i++) {
		const struct call_node *node = &climb->tree.nodes.items[i];

		if (node->parent == NO_INDEX)
			starts[i] = NO_INDEX;
		else if (symbol_filter_includes(climb->table->query->symbol_filter, node->symbol))
			starts[i] = i;
		else
			starts[i] = starts[node->parent];
	}
	return starts;
}

/* Makes a bundle of each application. False if no pick has a place to start. */
static bool begin(struct climb *climb)
{
	struct symbolizer *symbolizer = climb->table->query->symbolizer;
	autofree uint32_t *starts = find_starts(climb);
	scoped(bundles) applications = { 0 };
	scoped(id_map) numbers = { 0 };

	for (uint32_t i = 0; i < climb->picks->counts.count; i++) {
		uint32_t application = climb->picks->counts.items[i].context->application;

		climb->node_of_pick[i] = starts[climb->tree.node_of_pick[i]];
		if (climb->node_of_pick[i] != NO_INDEX)
			join(climb, &applications, &numbers,
			     symbolizer_application(symbolizer, application), i);
	}
	vector_for_each(bundle, &applications)
		if (weigh(climb, bundle))
			show(climb, *bundle, symbolizer_symbol(symbolizer, bundle->symbol)->image,
			     &climb->roots);
	return applications.count;
}

struct error *view_caller_tree(struct table *table, const struct picks *picks,
			       struct row_list *rows)
{
	scoped(climb) climb = {
		.table = table,
		.picks = picks,
		.node_of_pick = xcalloc(picks->counts.count, sizeof(uint32_t)),
		.next_pick = xcalloc(picks->counts.count, sizeof(uint32_t)),
		.sums = xcalloc(table->columns.count, sizeof(struct figure)),
	};

	call_tree_build(table->query, picks, (struct call_tree_shape){ .fold_recursion = true },
			&climb.tree);
	if (!begin(&climb))
		return picks_no_symbol_error(table->query);
	while (climb.pending.count)
		divide(&climb, climb.pending.items[--climb.pending.count]);
	branches_list(table, &climb.roots, rows);
	return NULL;
}
