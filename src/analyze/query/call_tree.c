#include "xperf/analyze/query/call_tree.h"

#include <string.h>

#include "xperf/analyze/query/symbol_filter.h"
#include "xperf/base/id_map.h"

/* With fewer picks than one for so many stacks, as in one thread of thousands, clearing an entry
 * for every stack would take longer than all the rest. */
#define SPARSE_STACKS 256

/* The node for a stack of the profile, when followed from the node `start`. */
struct shortcut {
	uint32_t start_plus_one; /* 0: none yet */
	uint32_t node;
};

struct builder {
	const struct query *query;
	struct call_tree_shape shape;
	struct call_tree *tree;
	struct hash_index node_index;
	struct shortcut *shortcuts; /* by stack, or NULL; most are reached from one start only */
	struct id_map other_shortcuts; /* by start and stack */
	VECTOR(uint32_t) pending;
	struct string_pool names;
	struct id_map first_with_name;
	struct id_map namesakes;
};

static void builder_clear(struct builder *builder)
{
	hash_index_clear(&builder->node_index);
	free(builder->shortcuts);
	id_map_clear(&builder->other_shortcuts);
	vector_clear(&builder->pending);
	string_pool_clear(&builder->names);
	id_map_clear(&builder->first_with_name);
	id_map_clear(&builder->namesakes);
}

static uint32_t first_namesake(struct builder *builder, uint32_t symbol)
{
	struct id_entry *namesake = id_map_put(&builder->namesakes, symbol);

	if (!namesake->number) {
		const char *text = symbolizer_symbol_name(builder->query->symbolizer, symbol);
		uint64_t name = string_pool_number(&builder->names, text);
		struct id_entry *first = id_map_put(
			&builder->first_with_name,
			name << 1 | symbolizer_is_kernel(builder->query->symbolizer, symbol));

		if (!first->number)
			first->number = symbol + 1;
		namesake->number = first->number;
	}
	return namesake->number - 1;
}

static uint32_t find_child(struct builder *builder, uint32_t parent, uint32_t symbol)
{
	struct call_tree *tree = builder->tree;

	if (builder->shape.by_name)
		symbol = first_namesake(builder, symbol);

	uint64_t hash = hash_mix(0, (uint64_t)parent << 32 | symbol);

	hash_index_for_each(node, &builder->node_index, hash)
		if (tree->nodes.items[node].parent == parent &&
		    tree->nodes.items[node].symbol == symbol)
			return node;

	uint32_t index = tree->nodes.count;
	struct call_node node = { .parent = parent,
				  .symbol = symbol,
				  .first_child = NO_INDEX,
				  .next_sibling = NO_INDEX };

	if (parent == NO_INDEX) {
		node.application = symbolizer_symbol(builder->query->symbolizer, symbol)->image;
	} else {
		node.application = tree->nodes.items[parent].application;
		node.next_sibling = tree->nodes.items[parent].first_child;
		tree->nodes.items[parent].first_child = index;
	}
	vector_push(&tree->nodes, node);
	hash_index_add(&builder->node_index, hash, index);
	return index;
}

static uint32_t enter_symbol(struct builder *builder, uint32_t index, uint32_t symbol)
{
	struct call_node *node = &builder->tree->nodes.items[index];

	if (builder->shape.start_at_included && node->parent == NO_INDEX &&
	    !symbol_filter_includes(builder->query->symbol_filter, symbol))
		return index;
	if (builder->shape.fold_recursion && node->symbol == symbol) {
		/* Two frames in unnamed code may well be different functions. */
		node->is_recursive |= symbolizer_symbol(builder->query->symbolizer, symbol)->kind !=
				      SYMBOL_REMAINDER;
		return index;
	}
	return find_child(builder, index, symbol);
}

static uint32_t enter_frame(struct builder *builder, uint32_t node, uint32_t frame)
{
	struct symbol_chain chain = symbolizer_chain(builder->query->symbolizer, frame);

	for (size_t i = 0; i < chain.count; i++)
		node = enter_symbol(builder, node, chain.symbols[i]);
	return node;
}

static uint32_t recall(const struct builder *builder, uint32_t start, uint32_t stack)
{
	if (stack == STACK_ROOT)
		return start;
	if (builder->shortcuts && builder->shortcuts[stack].start_plus_one == start + 1)
		return builder->shortcuts[stack].node;

	const struct id_entry *found =
		id_map_find(&builder->other_shortcuts, (uint64_t)start << 32 | stack);

	return found ? found->number : NO_INDEX;
}

static void remember(struct builder *builder, uint32_t start, uint32_t stack, uint32_t node)
{
	if (!builder->shortcuts || builder->shortcuts[stack].start_plus_one)
		id_map_put(&builder->other_shortcuts, (uint64_t)start << 32 | stack)->number = node;
	else
		builder->shortcuts[stack] = (struct shortcut){ start + 1, node };
}

static uint32_t enter_stack(struct builder *builder, uint32_t start, uint32_t stack)
{
	const struct stack_node *stacks = builder->query->profile->stacks.items;
	uint32_t node;

	for (; (node = recall(builder, start, stack)) == NO_INDEX; stack = stacks[stack].caller)
		vector_push(&builder->pending, stack);
	while (builder->pending.count) {
		stack = builder->pending.items[--builder->pending.count];
		node = enter_frame(builder, node, stacks[stack].frame);
		remember(builder, start, stack, node);
	}
	return node;
}

static bool needs_marker(const struct builder *builder, const struct context *context)
{
	if (context->quality == STACK_INFERRED && builder->shape.omits_marker_in_old_recordings)
		return context_recording(builder->query, context)->doubts.count;
	return context->quality > STACK_COMPLETE;
}

static uint32_t enter_pick(struct builder *builder, const struct pick *pick)
{
	struct symbolizer *symbolizer = builder->query->symbolizer;
	uint32_t root = find_child(builder, NO_INDEX,
				   symbolizer_application(symbolizer, pick->context->application));
	uint32_t node = root;

	if (needs_marker(builder, pick->context))
		node = enter_symbol(builder, node,
				    symbolizer_marker(symbolizer, pick->context->quality));
	node = enter_stack(builder, node, pick->count->callers);
	node = enter_frame(builder, node, pick->count->frame);
	return node == root ? NO_INDEX : node;
}

void call_tree_build(const struct query *query, const struct picks *picks,
		     struct call_tree_shape shape, struct call_tree *tree)
{
	scoped(builder) builder = { .query = query, .shape = shape, .tree = tree };
	size_t stacks = query->profile->stacks.count;

	if (picks->counts.count >= stacks / SPARSE_STACKS)
		builder.shortcuts = xcalloc(stacks, sizeof(struct shortcut));
	tree->node_of_pick = xcalloc(picks->counts.count, sizeof(uint32_t));
	for (size_t i = 0; i < picks->counts.count; i++)
		tree->node_of_pick[i] = enter_pick(&builder, &picks->counts.items[i]);
}

void call_tree_clear(struct call_tree *tree)
{
	vector_clear(&tree->nodes);
	free(take(tree->node_of_pick));
}

void call_tree_weigh(const struct call_tree *tree, const struct picks *picks, size_t column,
		     struct node_figures *figures)
{
	memset(figures, 0, tree->nodes.count * sizeof(*figures));
	for (size_t i = 0; i < picks->counts.count; i++) {
		const struct pick *pick = &picks->counts.items[i];

		if (pick->column == column && tree->node_of_pick[i] != NO_INDEX)
			figure_add(&figures[tree->node_of_pick[i]].self, pick->count->samples,
				   pick->count->weight);
	}
	for (size_t i = tree->nodes.count; i-- > 0;) {
		struct figure *inclusive = &figures[i].inclusive;
		uint32_t parent = tree->nodes.items[i].parent;

		figure_add(inclusive, figures[i].self.samples, figures[i].self.weight);
		if (parent != NO_INDEX)
			figure_add(&figures[parent].inclusive, inclusive->samples,
				   inclusive->weight);
	}
}

bool *call_tree_find_outermost(const struct call_tree *tree, const uint32_t *keys, size_t key_count)
{
	const struct call_node *nodes = tree->nodes.items;
	autofree uint32_t *on_stack = xcalloc(key_count, sizeof(*on_stack));
	bool *outermost = xcalloc(tree->nodes.count, sizeof(*outermost));

	for (uint32_t root = 0; root < tree->nodes.count; root++) {
		uint32_t node = nodes[root].parent == NO_INDEX ? nodes[root].first_child : NO_INDEX;

		while (node != NO_INDEX) {
			uint32_t next = nodes[node].first_child;

			outermost[node] = on_stack[keys[node]]++ == 0;
			for (; next == NO_INDEX && node != root; node = nodes[node].parent) {
				on_stack[keys[node]]--;
				next = nodes[node].next_sibling;
			}
			node = next;
		}
	}
	return outermost;
}
