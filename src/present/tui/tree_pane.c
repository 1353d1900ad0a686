/* The call tree, from the top down or from the leaves up. An only child is not indented, so that a
 * deep stack leaves room for its names. */
#include "panes.h"
#include "xperf/base/index_list.h"

/* Until the user says otherwise, a branch with this share is open. */
#define OPEN_PERCENT 15
#define NARROWEST_NAME 32

struct tree {
	const struct result *result;
	const struct outline *outline;
	struct id_map *toggles;
	bool is_bottom_up;
	uint32_t current;
	struct index_list shown; /* the nodes that no closed one hides */
};

static void tree_clear(struct tree *tree)
{
	index_list_clear(&tree->shown);
}

static bool is_open(const struct tree *tree, uint32_t index)
{
	const struct node *node = &tree->outline->items[index];
	const struct id_entry *toggle = id_map_find(tree->toggles, node->key);

	if (index != tree->current && outline_holds(tree->outline, index, tree->current))
		return true;
	if (toggle)
		return toggle->number;
	/* From the leaves up, every function would open into the same long way to main. */
	if (tree->is_bottom_up && node->depth == 2)
		return false;
	return !node->has_siblings || outline_figure(tree->outline, index).percent >= OPEN_PERCENT;
}

static enum result_kind kind_of(const struct browser *browser)
{
	return browser->place.pane == PANE_BOTTOM_UP ? RESULT_BOTTOM_UP : RESULT_TOP_DOWN;
}

static struct tree open_tree(struct browser *browser, const struct result *result)
{
	struct position *position = pane_position(browser);
	bool is_bottom_up = kind_of(browser) == RESULT_BOTTOM_UP;
	struct tree tree = { .result = result,
			     .outline = &result->outline,
			     .toggles = &browser->toggles[is_bottom_up],
			     .is_bottom_up = is_bottom_up,
			     .current = outline_find(&result->outline, position->key) };

	if (!position->key && is_bottom_up && tree.outline->count > 2)
		tree.current = 2;
	else if (!position->key)
		tree.current = outline_trunk_end(tree.outline);
	for (uint32_t i = 1; i < tree.outline->count;
	     i = is_open(&tree, i) ? i + 1 : tree.outline->items[i].end) {
		if (i == tree.current)
			position->index = tree.shown.count;
		vector_push(&tree.shown, i);
	}
	/* The way to main is the same in most programs, so it starts out scrolled away. */
	if (!position->key)
		position->top = position->index;
	if (tree.shown.count)
		tree.current = tree.shown.items[MIN(position->index, tree.shown.count - 1)];
	return tree;
}

/* The lines that lead to a node, less the first `skipped` of them. */
static void draw_guides(struct area row, int x, const struct outline *outline, uint32_t index,
			uint32_t skipped)
{
	for (uint32_t above = index; outline->items[above].forks > skipped;
	     above = outline->items[above].parent) {
		const struct node *node = &outline->items[above];

		if (node->has_siblings)
			area_print(row, x + (int)(node->forks - 1 - skipped), STYLE_DIM, "%s",
				   above == index ? (node->is_last ? "└" : "├")
						  : (node->is_last ? " " : "│"));
	}
}

static int name_x(const struct tree *tree, int width)
{
	return SHARE_WIDTH * (tree->is_bottom_up ? 1 : 2) + (width >= 100  ? 13
							     : width >= 60 ? 7
									   : 0);
}

static void draw_node(struct area line, const struct tree *tree, uint32_t index, uint32_t skipped,
		      const char *search)
{
	const struct node *node = &tree->outline->items[index];
	const struct table *table = &tree->result->table;
	struct figure figure = outline_figure(tree->outline, index);
	int start = name_x(tree, line.width);
	int x = draw_share(line, 0, &figure);
	bool is_plain = node->row->kind == ROW_PLAIN;
	scoped(string_list) names = { 0 };
	scoped(string_list) fitted = { 0 };

	if (!tree->is_bottom_up)
		x = draw_share(line, x, &node->row->self[tree->result->column]);
	draw_bar(line, x, MAX(start - x - 1, 0), figure.percent, 100);
	draw_guides(line, start, tree->outline, index, skipped);
	x = area_print(
		line, start + (int)(node->forks - MIN(node->forks, skipped)), STYLE_DIM, "%s ",
		!outline_has_children(tree->outline, index) ? (node->has_siblings ? "─" : " ")
		: is_open(tree, index)			    ? "▾"
							    : "▸");

	bool is_recursive = table->branches.items[node->row->slot].is_recursive;

	vector_push(&names, outline_name(tree->outline, index));
	fit_names(line.canvas, &names, line.width - x - 1 - 2 * is_recursive, &fitted);
	x = draw_matching(line, x,
			  is_plain			  ? STYLE_PLAIN
			  : node->row->kind == ROW_PRUNED ? STYLE_DIM
							  : STYLE_BOLD,
			  fitted.items[0], is_plain ? search : "");
	if (is_recursive)
		x = area_print(line, x, STYLE_DIM, " ↻");

	const char *file = node->row->is_inlined	       ? "(inlined)"
			   : is_plain && node->row->is_foreign ? row_file_name(table, node->row)
							       : "";

	if (x + 3 + canvas_columns(line.canvas, file) <= line.width)
		area_print_right(line, STYLE_DIM, "%s ", file);
}

static void draw(struct browser *browser, struct area area, struct area detail)
{
	const struct result *result = result_to_draw(browser, kind_of(browser), area);
	struct position *position = pane_position(browser);

	if (!result)
		return;

	scoped(tree) tree = open_tree(browser, result);
	int start = name_x(&tree, area.width);
	uint32_t room = (uint32_t)MAX(area.width - start - NARROWEST_NAME, 4);
	uint32_t forks = tree.outline->items[tree.current].forks;
	uint32_t skipped = forks > room ? roundup(forks - room, 4) : 0;

	browser->page = area.height - 1;

	size_t shown = position_scroll(position, tree.shown.count, browser->page);

	area_print(area, 1, STYLE_DIM, "%s", tree.is_bottom_up ? "Share" : "Total   Self");
	area_print(area, start, STYLE_DIM, "%s%s",
		   tree.is_bottom_up ? "Where the samples fell, and under each its callers"
				     : "Each function, and under it its callees",
		   skipped ? " ←" : "");
	if (!tree.shown.count || !shown)
		return;
	for (size_t i = 0; i < shown; i++)
		draw_node(area_row(area, (int)i + 1), &tree, tree.shown.items[position->top + i],
			  skipped, browser->place.search);

	const struct row *row = tree.outline->items[tree.current].row;
	autofree char *name = outline_name(tree.outline, tree.current);

	area_restyle(area_row(area, (int)(position->index - position->top) + 1), STYLE_CURSOR);
	point_at(browser, &result->table, row);
	draw_detail(detail, result_event(result), name, row_file_name(&result->table, row),
		    &row->inclusive[result->column]);
}

static void set_open(struct tree *tree, uint32_t index, bool open)
{
	id_map_put(tree->toggles, tree->outline->items[index].key)->number = open;
}

/* Opens the way down through each hottest child. */
static void open_hot_path(struct tree *tree)
{
	for (uint32_t i = tree->current; outline_has_children(tree->outline, i); i++)
		set_open(tree, i, true);
}

static void close_all(struct tree *tree)
{
	for (uint32_t i = tree->current + 1; i < tree->outline->items[tree->current].end; i++)
		if (tree->outline->items[i].has_siblings)
			set_open(tree, i, false);
}

/* The nearest ancestor whose closing hides more than the way to this node. */
static uint32_t enclosing(const struct tree *tree)
{
	const struct node *nodes = tree->outline->items;
	uint32_t index = tree->current;

	while (!nodes[index].has_siblings && nodes[index].parent)
		index = nodes[index].parent;
	return index != tree->current ? index : nodes[index].parent ?: index;
}

static bool press(struct browser *browser, int key)
{
	const struct result *result = results_table(&browser->results, kind_of(browser));
	struct position *position = pane_position(browser);

	if (result->outline.count < 2)
		return false;

	scoped(tree) tree = open_tree(browser, result);
	bool has_children = outline_has_children(tree.outline, tree.current);
	bool was_open = has_children && is_open(&tree, tree.current);

	/* What a search opened stays open. */
	for (uint32_t i = tree.outline->items[tree.current].parent; i;
	     i = tree.outline->items[i].parent)
		set_open(&tree, i, true);
	if (position_move(position, key, tree.shown.count, browser->page))
		tree.current = tree.shown.items[MIN(position->index, tree.shown.count - 1)];
	else if (key == PRESS_ENTER && !has_children)
		browser_say(browser, "nothing is under it; c shows its calls, and a its source");
	else if (key == PRESS_ENTER || key == (was_open ? PRESS_LEFT : PRESS_RIGHT))
		set_open(&tree, tree.current, !was_open);
	else if (key == PRESS_RIGHT)
		tree.current++;
	else if (key == PRESS_LEFT)
		tree.current = enclosing(&tree);
	else if (key == '+' || key == '*')
		open_hot_path(&tree);
	else if (key == '-')
		close_all(&tree);
	else
		return false;
	position->key = tree.outline->items[tree.current].key;
	return true;
}

static bool find(struct browser *browser, int step)
{
	const struct outline *outline =
		&results_table(&browser->results, kind_of(browser))->outline;
	struct position *position = pane_position(browser);
	const char *search = browser->place.search;
	uint32_t match = step ? outline_next_match(outline, search,
						   outline_find(outline, position->key), step)
			      : outline_heaviest_match(outline, search);

	if (match)
		position->key = outline->items[match].key;
	return match;
}

#define HINTS "←→|close, open|+|hot path|c|calls|a|source|/|search|f|focus|"

const struct pane_type top_down_pane = { "Tree", HINTS, draw, press, find };
const struct pane_type bottom_up_pane = { "Bottom-up", HINTS, draw, press, find };
