/* Every distinct stack of one event, for export. */
#include <string.h>

#include "call_tree.h"
#include "xperf/analyze/query/series.h"

static bool period_was_fixed(const struct query *query)
{
	const struct count *first = query->picks.items[0].count;
	uint64_t period = first->weight / MAX(first->samples, 1);

	vector_for_each(pick, &query->picks)
		if (!query->summary.events.items[pick->context->event].event->period ||
		    pick->count->weight != pick->count->samples * period)
			return false;
	return true;
}

static void note_lack_of_stacks(const struct query *query)
{
	vector_for_each(pick, &query->picks)
		if (pick->context->quality != STACK_FLAT)
			return;
	if (query->profile->arcs.count)
		note_add(query->notes, "OProfile kept only pairs of a caller and a callee, from "
				       "which stacks cannot be rebuilt, so each line has one "
				       "frame; 'xperf report -c' shows the pairs");
	else
		note_add(query->notes,
			 "the profile has no call stacks, so each line has one frame; record "
			 "with -g to get them");
}

struct visit {
	uint32_t node;
	uint32_t depth;
	uint32_t name;
};

struct walk {
	struct stack_listing *listing;
	struct call_tree tree;
	struct id_map name_of_symbol;
	VECTOR(struct visit) pending;
};

static void walk_clear(struct walk *walk)
{
	call_tree_clear(&walk->tree);
	id_map_clear(&walk->name_of_symbol);
	vector_clear(&walk->pending);
}

static void push(struct walk *walk, uint32_t node, uint32_t depth)
{
	struct stack_listing *listing = walk->listing;
	uint32_t symbol = walk->tree.nodes.items[node].symbol;
	struct id_entry *known = id_map_put(&walk->name_of_symbol, symbol);

	if (!known->number) {
		struct stack_name name = {
			.text = resolver_symbol_name(listing->query->resolver, symbol),
			.is_kernel = symbol_is_kernel(listing->query, symbol),
		};

		vector_push(&listing->names, name);
		known->number = listing->names.count;
	}
	vector_push(&walk->pending, (struct visit){ node, depth, known->number - 1 });
}

static int compare_descending(const void *left, const void *right, void *names)
{
	const struct stack_name *a =
		(struct stack_name *)names + ((const struct visit *)left)->name;
	const struct stack_name *b =
		(struct stack_name *)names + ((const struct visit *)right)->name;

	return strcmp(b->text, a->text) ?: COMPARE(b->is_kernel, a->is_kernel);
}

/* So that they are taken off in ascending order. */
static void sort_pushed(struct walk *walk, size_t first)
{
	if (walk->pending.count > first + 1)
		qsort_r(walk->pending.items + first, walk->pending.count - first,
			sizeof(struct visit), compare_descending, walk->listing->names.items);
}

static void list_stacks(struct stack_listing *listing)
{
	const struct query *query = listing->query;
	scoped(walk) walk = { .listing = listing };
	bool by_samples = period_was_fixed(query);

	/* Scripts read these lines, so a profile must keep giving those that it once gave. */
	call_tree_build(listing->query,
			(struct call_tree_shape){ .by_name = true, .keeps_early_stacks = true },
			&walk.tree);

	const struct call_node *nodes = walk.tree.nodes.items;
	autofree uint64_t *values = xcalloc(walk.tree.nodes.count, sizeof(*values));

	for (size_t i = 0; i < query->picks.count; i++) {
		const struct count *count = query->picks.items[i].count;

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
			    (struct stack_step){ visit.depth, visit.name, values[visit.node] });
		for (uint32_t child = nodes[visit.node].first_child; child != NO_INDEX;
		     child = nodes[child].next_sibling)
			push(&walk, child, visit.depth + 1);
		sort_pushed(&walk, first);
	}
}

struct error *query_stacks(struct profile *profile, const struct selection *selection,
			   const struct query_options *options, struct stack_listing *listing,
			   struct string_list *notes)
{
	struct query *query = query_new(profile, selection, options, notes);

	*listing = (struct stack_listing){ .query = query };
	TRY(filter_counts(query, true));
	series_keep_first(query);
	note_lack_of_stacks(query);
	list_stacks(listing);
	resolver_add_notes(query->resolver);
	return NULL;
}

void stack_listing_clear(struct stack_listing *listing)
{
	vector_clear(&listing->steps);
	vector_clear(&listing->names);
	query_free(take(listing->query));
}
