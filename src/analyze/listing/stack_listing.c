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

struct lister {
	struct stack_listing *listing;
	struct call_tree tree;
	bool by_samples;
};

static uint32_t function_of(struct lister *lister, uint32_t node)
{
	return sample_index_function(&lister->listing->index,
				     lister->tree.nodes.items[node].symbol);
}

static int compare_names(void *context, uint32_t left, uint32_t right)
{
	struct lister *lister = context;
	uint32_t numbers[] = { function_of(lister, left), function_of(lister, right) };
	const struct indexed_function *a = &lister->listing->index.functions.items[numbers[0]];
	const struct indexed_function *b = &lister->listing->index.functions.items[numbers[1]];

	return strcmp(a->name, b->name) ?: COMPARE(a->is_kernel, b->is_kernel);
}

static void add_step(void *context, uint32_t node, uint32_t depth, const struct figure *self)
{
	struct lister *lister = context;
	uint64_t value = lister->by_samples ? self->samples : self->weight;

	vector_push(&lister->listing->steps, { depth, value > 0, function_of(lister, node) });
	if (value)
		vector_push(&lister->listing->values, value);
}

static void list_stacks(struct stack_listing *listing)
{
	const struct sample_index *index = &listing->index;
	struct lister lister = { .listing = listing, .by_samples = period_was_fixed(index) };

	/* Scripts read these lines, so a profile must keep giving those that it once gave. */
	call_tree_build(
		index->query, &index->picks,
		(struct call_tree_shape){ .by_name = true, .omits_marker_in_old_recordings = true },
		&lister.tree);
	vector_reserve(&listing->steps, lister.tree.nodes.count);
	call_tree_walk(&lister.tree, &index->picks, 0,
		       &(struct call_visitor){ &lister, add_step, NULL, compare_names });
	call_tree_clear(&lister.tree);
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
	vector_clear(&listing->values);
	sample_index_clear(&listing->index);
}
