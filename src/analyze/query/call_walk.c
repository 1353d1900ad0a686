/* Walks a call tree. A node's inclusive figure is what the running total gains between entering it
 * and leaving it. */
#include "xperf/analyze/query/call_tree.h"
#include "xperf/base/bisect.h"

struct step {
	uint32_t node;
	uint32_t depth;
	bool is_entered;
	struct figure self;
	struct figure total_before;
};

struct walk {
	const struct call_tree *tree;
	const struct picks *picks;
	size_t column;
	const struct call_visitor *visitor;
	VECTOR(struct step) steps; /* the entered nodes, each followed by its waiting children */
	struct figure total;
};

#define for_each_link(link, links, node)                     \
	for (const uint64_t *link = first_link(links, node); \
	     link && link < (links)->items + (links)->count && *link >> 32 == (node); link++)

static const uint64_t *first_link(const struct call_links *links, uint32_t node)
{
	return links->count ? &links->items[bisect(i, links->count, links->items[i] >> 32 < node)]
			    : NULL;
}

static int compare_descending(const void *left, const void *right, void *argument)
{
	const struct call_visitor *visitor = ((const struct walk *)argument)->visitor;

	return visitor->compare(visitor->context, ((const struct step *)right)->node,
				((const struct step *)left)->node);
}

/* With NO_INDEX, the applications. */
static void push_children(struct walk *walk, uint32_t parent, uint32_t depth)
{
	const struct call_tree *tree = walk->tree;
	size_t first = walk->steps.count;

	if (parent != NO_INDEX && parent + 1 < tree->nodes.count &&
	    tree->nodes.items[parent + 1].parent == parent)
		vector_push(&walk->steps, { .node = parent + 1, .depth = depth });
	if (parent != NO_INDEX && !tree->nodes.items[parent].has_branches)
		return;
	for_each_link(link, &tree->branches, parent)
		vector_push(&walk->steps, { .node = (uint32_t)*link, .depth = depth });
	if (walk->visitor->compare && walk->steps.count > first + 1)
		qsort_r(walk->steps.items + first, walk->steps.count - first, sizeof(struct step),
			compare_descending, walk);
}

static void enter(struct walk *walk, struct step *step)
{
	step->is_entered = true;
	step->total_before = walk->total;
	if (walk->tree->nodes.items[step->node].has_picks) {
		for_each_link(link, &walk->tree->picks, step->node)
		{
			const struct pick *pick = &walk->picks->counts.items[(uint32_t)*link];

			if (pick->column == walk->column)
				figure_add(&step->self, pick->count->samples, pick->count->weight);
		}
		figure_add(&walk->total, step->self.samples, step->self.weight);
	}
	if (walk->visitor->enter)
		walk->visitor->enter(walk->visitor->context, step->node, step->depth, &step->self);
	push_children(walk, step->node, step->depth + 1);
}

static void leave(struct walk *walk, const struct step *step)
{
	struct node_figures figures = {
		.self = step->self,
		.inclusive = { .samples = walk->total.samples - step->total_before.samples,
			       .weight = walk->total.weight - step->total_before.weight },
	};

	if (walk->visitor->leave)
		walk->visitor->leave(walk->visitor->context, step->node, &figures);
	walk->steps.count--;
}

void call_tree_walk(const struct call_tree *tree, const struct picks *picks, size_t column,
		    const struct call_visitor *visitor)
{
	struct walk walk = { .tree = tree, .picks = picks, .column = column, .visitor = visitor };

	push_children(&walk, NO_INDEX, 0);
	while (walk.steps.count) {
		struct step *step = vector_last(&walk.steps);

		if (step->is_entered)
			leave(&walk, step);
		else
			enter(&walk, step);
	}
	vector_clear(&walk.steps);
}
