#include "xperf/analyze/query/call_tree.h"

#include "xperf/analyze/query/symbol_filter.h"
#include "xperf/base/id_map.h"
#include "xperf/base/index_list.h"
#include "xperf/base/sort.h"

/* With fewer picks than one for so many stacks, as in one thread of thousands, clearing an entry
 * for every stack would take longer than all the rest. */
#define SPARSE_STACKS 256

/* The node for a stack of the profile, when followed from some application or marker. */
struct shortcut {
	uint32_t node;
	uint16_t start; /* its number among those, from 1; 0 if there is no shortcut yet */
} __attribute__((packed));

struct builder {
	const struct query *query;
	struct call_tree_shape shape;
	struct call_tree *tree;
	struct hash_index node_index;
	struct shortcut *shortcuts; /* by stack, or NULL; most are reached from one start only */
	struct id_map other_shortcuts; /* by start and stack */
	struct id_map start_numbers;
	uint64_t start; /* the number of the current one */
	VECTOR(uint32_t) pending;
	struct string_pool names;
	struct id_map first_with_name;
	struct index_list namesakes; /* by symbol; NO_INDEX if not yet known */
};

static void builder_clear(struct builder *builder)
{
	hash_index_clear(&builder->node_index);
	free(builder->shortcuts);
	id_map_clear(&builder->other_shortcuts);
	vector_clear(&builder->pending);
	string_pool_clear(&builder->names);
	id_map_clear(&builder->first_with_name);
	index_list_clear(&builder->namesakes);
	id_map_clear(&builder->start_numbers);
}

static uint32_t first_namesake(struct builder *builder, uint32_t symbol)
{
	uint32_t *namesake = index_list_entry(&builder->namesakes, symbol);

	if (*namesake == NO_INDEX) {
		const char *text = symbolizer_symbol_name(builder->query->symbolizer, symbol);
		uint64_t name = string_pool_number(&builder->names, text);
		struct id_entry *first = id_map_put(
			&builder->first_with_name,
			name << 1 | symbolizer_is_kernel(builder->query->symbolizer, symbol));

		if (!first->number)
			first->number = symbol + 1;
		*namesake = first->number - 1;
	}
	return *namesake;
}

static bool is_node(const struct call_tree *tree, uint32_t index, uint32_t parent, uint32_t symbol)
{
	return tree->nodes.items[index].parent == parent &&
	       tree->nodes.items[index].symbol == symbol;
}

/* A child that directly follows its parent is found there, and stays out of the index. */
static uint32_t find_child(struct builder *builder, uint32_t parent, uint32_t symbol)
{
	struct call_tree *tree = builder->tree;
	uint32_t index = tree->nodes.count;

	if (builder->shape.by_name)
		symbol = first_namesake(builder, symbol);
	if (parent == NO_INDEX || parent + 1 < index) {
		uint64_t hash = hash_mix(0, (uint64_t)parent << 32 | symbol);

		if (parent != NO_INDEX && is_node(tree, parent + 1, parent, symbol))
			return parent + 1;
		hash_index_for_each(node, &builder->node_index, hash)
			if (is_node(tree, node, parent, symbol))
				return node;
		hash_index_add(&builder->node_index, hash, index);
		vector_push(&tree->branches, (uint64_t)parent << 32 | index);
		if (parent != NO_INDEX)
			tree->nodes.items[parent].has_branches = true;
	}
	vector_push(&tree->nodes, { .parent = parent, .symbol = symbol });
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
	if (builder->shortcuts && builder->shortcuts[stack].start == builder->start)
		return builder->shortcuts[stack].node;

	const struct id_entry *found =
		id_map_find(&builder->other_shortcuts, (uint64_t)start << 32 | stack);

	return found ? found->number : NO_INDEX;
}

static void remember(struct builder *builder, uint32_t start, uint32_t stack, uint32_t node)
{
	if (!builder->shortcuts || builder->shortcuts[stack].start || builder->start > UINT16_MAX)
		id_map_put(&builder->other_shortcuts, (uint64_t)start << 32 | stack)->number = node;
	else
		builder->shortcuts[stack] = (struct shortcut){ node, (uint16_t)builder->start };
}

static uint32_t enter_stack(struct builder *builder, uint32_t start, uint32_t stack)
{
	const struct stack_node *stacks = builder->query->profile->stacks.items;
	struct id_entry *number = id_map_put(&builder->start_numbers, start);
	uint32_t node;

	number->number = number->number ?: builder->start_numbers.entries.count;
	builder->start = number->number;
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
	for (size_t i = 0; i < picks->counts.count; i++) {
		uint32_t node = tree->node_of_pick[i] =
			enter_pick(&builder, &picks->counts.items[i]);

		if (node != NO_INDEX) {
			tree->nodes.items[node].has_picks = true;
			vector_push(&tree->picks, (uint64_t)node << 32 | i);
		}
	}
	sort_by_leading_key(tree->branches.items, tree->branches.count, sizeof(uint64_t));
	sort_by_leading_key(tree->picks.items, tree->picks.count, sizeof(uint64_t));
}

void call_tree_clear(struct call_tree *tree)
{
	vector_clear(&tree->nodes);
	vector_clear(&tree->branches);
	vector_clear(&tree->picks);
	free(take(tree->node_of_pick));
}
