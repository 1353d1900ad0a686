#include "xperf/analyze/listing/stack_listing.h"

#include <string.h>

#include "xperf/analyze/query/call_tree.h"

static bool period_was_fixed(const struct sample_index *index)
{
	const struct count *first = index->picks.counts.items[0].count;
	uint64_t period = first->weight / MAX(first->samples, 1);

	vector_for_each(pick, &index->picks.counts)
		if (!index->query->summary->events.items[pick->context->event].event->period ||
		    pick->count->weight != pick->count->samples * period)
			return false;
	return true;
}

static void note_lack_of_stacks(const struct sample_index *index)
{
	vector_for_each(pick, &index->picks.counts)
		if (pick->context->quality != STACK_FLAT)
			return;
	if (index->query->profile->arcs.count)
		note_add(index->query->notes,
			 "OProfile kept only pairs of a caller and a callee, from "
			 "which stacks cannot be rebuilt, so each line has one "
			 "frame; 'xperf report -c' shows the pairs");
	else
		note_add(index->query->notes,
			 "the profile has no call stacks, so each line has one frame; record "
			 "with -g to get them");
}

struct visit {
	uint32_t node;
	uint32_t depth;
	uint32_t function;
};

struct walk {
	struct stack_listing *listing;
	struct call_tree tree;
	VECTOR(struct visit) pending;
};

static void walk_clear(struct walk *walk)
{
	call_tree_clear(&walk->tree);
	vector_clear(&walk->pending);
}

static void push(struct walk *walk, uint32_t node, uint32_t depth)
{
	uint32_t function =
		sample_index_function(&walk->listing->index, walk->tree.nodes.items[node].symbol);

	vector_push(&walk->pending, (struct visit){ node, depth, function });
}

static int compare_descending(const void *left, const void *right, void *functions)
{
	const struct indexed_function *a =
		(struct indexed_function *)functions + ((const struct visit *)left)->function;
	const struct indexed_function *b =
		(struct indexed_function *)functions + ((const struct visit *)right)->function;

	return strcmp(b->name, a->name) ?: COMPARE(b->is_kernel, a->is_kernel);
}

/* So that they are taken off in ascending order. */
static void sort_pushed(struct walk *walk, size_t first)
{
	if (walk->pending.count > first + 1)
		qsort_r(walk->pending.items + first, walk->pending.count - first,
			sizeof(struct visit), compare_descending,
			walk->listing->index.functions.items);
}

static void list_stacks(struct stack_listing *listing)
{
	const struct sample_index *index = &listing->index;
	scoped(walk) walk = { .listing = listing };
	bool by_samples = period_was_fixed(index);

	/* Scripts read these lines, so a profile must keep giving those that it once gave. */
	call_tree_build(
		index->query, &index->picks,
		(struct call_tree_shape){ .by_name = true, .omits_marker_in_old_recordings = true },
		&walk.tree);

	const struct call_node *nodes = walk.tree.nodes.items;
	autofree uint64_t *values = xcalloc(walk.tree.nodes.count, sizeof(*values));

	for (size_t i = 0; i < index->picks.counts.count; i++) {
		const struct count *count = index->picks.counts.items[i].count;

		values[walk.tree.node_of_pick[i]] += by_samples ? count->samples : count->weight;
	}
	for (size_t i = 0; i < walk.tree.nodes.count; i++)
		if (nodes[i].parent == NO_INDEX)
			push(&walk, i, 0);
	sort_pushed(&walk, 0);
	while (walk.pending.count) {
		struct visit visit = walk.pending.items[--walk.pending.count];
		size_t first = walk.pending.count;

		vector_push(&listing->steps,
			    (struct stack_step){ visit.depth, visit.function, values[visit.node] });
		for (uint32_t child = nodes[visit.node].first_child; child != NO_INDEX;
		     child = nodes[child].next_sibling)
			push(&walk, child, visit.depth + 1);
		sort_pushed(&walk, first);
	}
}

struct error *query_stacks(struct analysis *analysis, const struct selection *selection,
			   const struct query_options *options, struct stack_listing *listing)
{
	*listing = (struct stack_listing){ 0 };
	TRY(sample_index_open(analysis, selection, options, EVENTS_AS_TYPED, &listing->index));
	sample_index_keep_first_event(&listing->index);
	note_lack_of_stacks(&listing->index);
	list_stacks(listing);
	resolver_add_notes(listing->index.query->resolver);
	return NULL;
}

void stack_listing_clear(struct stack_listing *listing)
{
	vector_clear(&listing->steps);
	sample_index_clear(&listing->index);
}
