/* The flame graph, hanging from the top: each function is a box over its callees, as wide as its
 * share. */
#include "panes.h"

struct graph {
	const struct outline *outline;
	uint32_t zoom; /* the node that takes the whole width */
	uint32_t current;
	int width;
};

struct span {
	int x;
	int width;
};

static int column_at(const struct graph *graph, uint64_t offset)
{
	double whole = (double)outline_figure(graph->outline, graph->zoom).weight;
	double before = (double)(offset - graph->outline->items[graph->zoom].offset);

	return whole > 0 ? (int)(before / whole * graph->width + 0.5) : 0;
}

/* Its width is 0 if the box is not drawn. */
static struct span span_of(const struct graph *graph, uint32_t node)
{
	const struct outline *outline = graph->outline;

	if (outline_holds(outline, node, graph->zoom))
		return (struct span){ 0, graph->width };
	if (!outline_holds(outline, graph->zoom, node))
		return (struct span){ 0 };

	uint64_t offset = outline->items[node].offset;
	uint64_t weight = outline_figure(outline, node).weight;
	int x = column_at(graph, offset);

	/* A sliver that happens to lie across the edge of a column would look many times its size.
	 */
	if (!column_at(graph, outline->items[graph->zoom].offset + weight))
		return (struct span){ 0 };
	return (struct span){ x, column_at(graph, offset + weight) - x };
}

static struct graph open_graph(struct browser *browser, const struct outline *outline)
{
	const struct position *position = pane_position(browser);
	struct graph graph = { .outline = outline,
			       .zoom = outline_find(outline, browser->place.zoom),
			       .current = position->key ? outline_find(outline, position->key)
							: outline_trunk_end(outline),
			       .width = browser->width };

	while (graph.current && !span_of(&graph, graph.current).width)
		graph.current = outline->items[graph.current].parent;
	return graph;
}

static enum style style_of(const struct outline *outline, uint32_t node)
{
	const struct row *row = outline->items[node].row;

	if (!node || row->kind != ROW_PLAIN || row->key.image == NO_INDEX)
		return STYLE_BOX_OTHER;

	const struct image *image = &outline->table->query->profile->images.items[row->key.image];

	if (image_is_in_kernel(image))
		return STYLE_BOX_KERNEL;
	if (image->kind == IMAGE_INTERPRETED || image->kind == IMAGE_GENERATED)
		return STYLE_BOX_SCRIPT;
	if (image->kind == IMAGE_MARKS || image->kind == IMAGE_UNKNOWN)
		return STYLE_BOX_OTHER;
	return row->is_foreign ? STYLE_BOX_LIBRARY : STYLE_BOX_PROGRAM;
}

static void draw_label(struct area box, const struct outline *outline, uint32_t node,
		       enum style style)
{
	scoped(string_list) names = { 0 };
	scoped(string_list) fitted = { 0 };

	area_fill(box, style, " ");
	area_print(box, 0, style, "▏");
	if (box.width < 4)
		return;
	vector_push(&names, outline_name(outline, node));
	/* In a narrow box, a name's beginning says more than both of its ends. */
	fit_names(box.canvas, &names, MAX(box.width - 1, 24), &fitted);

	int x = area_print(box, 1, style, "%s", fitted.items[0]);

	if (x + SHARE_WIDTH < box.width)
		area_print(box, x, style, " %.1f%%", outline_figure(outline, node).percent);
}

/* Marks the box above each match that is too narrow or too deep to be seen. */
static void mark_hidden_matches(struct area area, const struct graph *graph, uint32_t top,
				const char *search)
{
	const struct node *nodes = graph->outline->items;

	for (uint32_t match = graph->zoom; match < nodes[graph->zoom].end; match++) {
		uint32_t node = match;

		if (!outline_matches(graph->outline, match, search))
			continue;
		while (node && (!span_of(graph, node).width ||
				nodes[node].depth >= top + (uint32_t)area.height))
			node = nodes[node].parent;

		struct span span = span_of(graph, node);
		int x = MIN(column_at(graph, nodes[match].offset), span.x + span.width - 1);

		if (node != match && nodes[node].depth >= top)
			area_print(area_row(area, (int)(nodes[node].depth - top)), x, STYLE_MATCH,
				   "↓");
	}
}

static uint32_t deepest_box(const struct graph *graph)
{
	uint32_t depth = 0;

	for (uint32_t i = 0; i < graph->outline->count; i++)
		if (span_of(graph, i).width)
			depth = MAX(depth, graph->outline->items[i].depth);
	return depth;
}

static void draw(struct browser *browser, struct area area, struct area detail)
{
	const struct result *result = result_to_draw(browser, RESULT_TOP_DOWN, area);
	struct position *position = pane_position(browser);
	const char *search = browser->place.search;

	if (!result)
		return;

	const struct outline *outline = &result->outline;
	struct graph graph = open_graph(browser, outline);
	autofree uint32_t *boxes_in_row = xcalloc((size_t)area.height + 1, sizeof(uint32_t));

	browser->page = area.height;
	position->index = outline->items[graph.current].depth;
	if (!position->key)
		position->top = position->index;
	position_scroll(position, deepest_box(&graph) + 1, area.height);
	for (uint32_t i = 0; i < outline->count; i++) {
		struct span span = span_of(&graph, i);
		int y = (int)outline->items[i].depth - (int)position->top;

		if (!span.width || y < 0 || y >= area.height)
			continue;

		enum style style =
			style_of(outline, i) + (outline->items[i].depth + boxes_in_row[y]++) % 2;

		draw_label(area_part(area, span.x, y, span.width, 1), outline, i,
			   i == graph.current			 ? STYLE_CURSOR
			   : outline_matches(outline, i, search) ? STYLE_MATCH
								 : style);
	}
	mark_hidden_matches(area, &graph, position->top, search);

	const struct row *row = outline->items[graph.current].row;
	autofree char *name = outline_name(outline, graph.current);
	struct figure figure = outline_figure(outline, graph.current);

	point_at(browser, &result->table, row);
	draw_detail(area_after(detail, draw_share(detail, 0, &figure) - 1), result_event(result),
		    name, row ? row_file_name(&result->table, row) : "", &figure);
}

/* The next box to the right or left in the same row. */
static uint32_t beside(const struct graph *graph, int step)
{
	const struct node *nodes = graph->outline->items;

	for (int64_t i = (int64_t)graph->current + step; i > 0 && i < nodes[0].end; i += step)
		if (nodes[i].depth == nodes[graph->current].depth && span_of(graph, i).width)
			return i;
	return graph->current;
}

/* The widest box under it. */
static uint32_t below(const struct graph *graph)
{
	const struct node *nodes = graph->outline->items;

	for (uint32_t i = graph->current + 1; i < nodes[graph->current].end; i = nodes[i].end)
		if (span_of(graph, i).width)
			return i;
	return graph->current;
}

static void zoom_to(struct browser *browser, const struct outline *outline, uint32_t node)
{
	browser->place.zoom = node ? outline->items[node].key : 0;
	pane_position(browser)->top = outline->items[node].depth;
}

static bool press(struct browser *browser, int key)
{
	const struct outline *outline = &results_table(&browser->results, RESULT_TOP_DOWN)->outline;

	if (!outline->count)
		return false;

	struct graph graph = open_graph(browser, outline);
	size_t rows = key == PRESS_HOME || key == PRESS_END	       ? outline->count
		      : key == PRESS_PAGE_UP || key == PRESS_PAGE_DOWN ? (size_t)browser->page
								       : 1;

	if (key == PRESS_UP || key == PRESS_PAGE_UP || key == PRESS_HOME) {
		while (rows--)
			graph.current = outline->items[graph.current].parent;
	} else if (key == PRESS_DOWN || key == PRESS_PAGE_DOWN || key == PRESS_END) {
		while (rows--)
			graph.current = below(&graph);
	} else if (key == PRESS_LEFT || key == PRESS_RIGHT) {
		graph.current = beside(&graph, key == PRESS_RIGHT ? 1 : -1);
	} else if (key == PRESS_ENTER || key == '+' || key == '-') {
		remember_place(browser);
		zoom_to(browser, outline, key == '-' ? 0 : graph.current);
	} else {
		return false;
	}
	pane_position(browser)->key = outline->items[graph.current].key;
	return true;
}

static bool find(struct browser *browser, int step)
{
	const struct outline *outline = &results_table(&browser->results, RESULT_TOP_DOWN)->outline;
	const char *search = browser->place.search;

	if (!outline->count)
		return false;

	struct graph graph = open_graph(browser, outline);
	uint32_t match = step ? outline_next_match(outline, search, graph.current, step)
			      : outline_heaviest_match(outline, search);

	if (!match)
		return false;
	pane_position(browser)->key = outline->items[match].key;
	if (span_of(&graph, match).width)
		return true;
	/* Zoom no further than it takes to see it. */
	graph.zoom = match;
	for (struct graph wider = graph; wider.zoom && span_of(&wider, match).width > 3;
	     wider.zoom = outline->items[wider.zoom].parent)
		graph.zoom = wider.zoom;
	zoom_to(browser, outline, graph.zoom);
	return true;
}

const struct pane_type flame_pane = { "Flame",
				      "←↑↓→|move|Enter|zoom|Esc|back|a|source|/|search|f|focus|",
				      draw, press, find };
