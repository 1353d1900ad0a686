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

/* The link's other end, or NO_INDEX once `i` is past the links of `node`. */
static uint32_t link_at(const struct call_links *links, size_t i, uint32_t node)
{
	return i < links->count && links->items[i] >> 32 == node ? (uint32_t)links->items[i]
								 : NO_INDEX;
}

static size_t first_link(const struct call_links *links, uint32_t node)
{
	return bisect(i, links->count, links->items[i] >> 32 < node);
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

	uint32_t child;

	for (size_t i = first_link(&tree->branches, parent);
	     (child = link_at(&tree->branches, i, parent)) != NO_INDEX; i++)
		vector_push(&walk->steps, { .node = child, .depth = depth });
	if (walk->visitor->compare && walk->steps.count > first + 1)
		qsort_r(walk->steps.items + first, walk->steps.count - first, sizeof(struct step),
			compare_descending, walk);
}

static void enter(struct walk *walk, struct step *step)
{
	step->is_entered = true;
	step->total_before = walk->total;
	if (walk->tree->nodes.items[step->node].has_picks) {
		const struct call_links *links = &walk->tree->picks;
		uint32_t number;

		for (size_t i = first_link(links, step->node);
		     (number = link_at(links, i, step->node)) != NO_INDEX; i++) {
			const struct pick *pick = &walk->picks->counts.items[number];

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
