/* One function, with its callers above it and its callees below. */
#include "panes.h"

enum line_kind {
	LINE_HEADING,
	LINE_CALL,
	LINE_FUNCTION,
};

struct line {
	enum line_kind kind;
	const char *text;
	const struct row *row;
};

struct lines {
	struct line *items;
	size_t count;
	size_t capacity;
	size_t own; /* the function's */
};

static void lines_clear(struct lines *lines)
{
	vector_clear(lines);
}

static void add_calls(struct lines *lines, const struct row_list *calls, size_t first, size_t end,
		      size_t column)
{
	for (size_t i = first; i < end; i++) {
		const struct row *row = calls->items[i];

		if (!figure_is_empty(&row->inclusive[column]))
			vector_push(lines,
				    { LINE_CALL,
				      row->kind == ROW_SELF	     ? "(its own code)"
				      : row->kind == ROW_APPLICATION ? "(the start of the stack)"
								     : row->symbol,
				      row });
	}
}

/* The largest calls are those next to the function, and at most `limit` on each side are listed. */
static struct lines list_lines(const struct result *result, const struct row *function,
			       size_t limit)
{
	const struct row_list *callers = &function->callers;
	const struct row_list *callees = &function->parts;
	struct lines lines = { 0 };

	vector_push(&lines,
		    { LINE_HEADING,
		      row_calls_overlap(function, result->column)
			      ? "Callers ← and callees →; it recurses, so the shares overlap"
			      : "Callers ← and callees →, as shares of its total",
		      NULL });
	add_calls(&lines, callers, callers->count - MIN(limit, callers->count), callers->count,
		  result->column);
	lines.own = lines.count;
	vector_push(&lines, { LINE_FUNCTION, function->symbol, function });
	add_calls(&lines, callees, 0, MIN(limit, callees->count), result->column);
	return lines;
}

static void draw_line(struct area area, const struct result *result, const struct lines *lines,
		      size_t index, const char *search)
{
	const struct line *line = &lines->items[index];
	scoped(string_list) names = { 0 };
	scoped(string_list) fitted = { 0 };

	if (line->kind == LINE_HEADING) {
		area_print(area, 1, STYLE_DIM, "%s", line->text);
		return;
	}

	const struct figure *figure = &line->row->inclusive[result->column];
	bool is_plain = line->row->kind == ROW_PLAIN;
	const char *file = is_plain ? row_file_name(&result->table, line->row) : "";
	int x = 0;

	if (line->kind == LINE_FUNCTION) {
		area_print_right(area, STYLE_BOLD, " %.1f%% of all ", figure->percent);
		area = area_part(area, 0, 0, area.width - (int)sizeof(" 100.0% of all"), 1);
		x = area_print(area, 1, STYLE_BOLD, "● ");
	} else {
		x = draw_bar(area, draw_share(area, 0, figure), area.width >= 60 ? 8 : 0,
			     figure->percent, 100);
		x = area_print(area, x, STYLE_DIM, index < lines->own ? "← " : "→ ");
	}
	string_list_add(&names, "%s", line->text);
	fit_names(area.canvas, &names, area.width - x - 1, &fitted);
	x = draw_matching(area, x,
			  line->kind == LINE_FUNCTION ? STYLE_BOLD
			  : is_plain		      ? STYLE_PLAIN
						      : STYLE_DIM,
			  fitted.items[0], search);
	if (line->kind == LINE_CALL && x + 3 + canvas_columns(area.canvas, file) <= area.width)
		area_print_right(area, STYLE_DIM, "%s ", file);
}

/* NULL after drawing why there is none. */
static const struct row *function_to_draw(const struct result *result,
					  const struct function_id *function, struct area area)
{
	const struct row *row = result && function->name ? result_find(result, function) : NULL;

	if (result && !row)
		draw_notice(area, "The function is in none of the chosen samples.");
	return row;
}

void draw_calls_preview(struct browser *browser, struct area area,
			const struct function_id *function)
{
	if (!browser->results.tables[RESULT_CALLS].is_known && !may_spend(browser, EFFORT_ALL))
		return;

	const struct result *result = result_to_draw(browser, RESULT_CALLS, area);
	const struct row *row = function_to_draw(result, function, area);

	if (!row)
		return;

	size_t room = (size_t)MAX(area.height - 2, 2);
	size_t fewer = MIN(row->callers.count, row->parts.count);
	scoped(lines) lines = list_lines(result, row, fewer < room / 2 ? room - fewer : room / 2);

	for (size_t i = 0; i < lines.count; i++)
		draw_line(area_row(area, (int)i), result, &lines, i, "");
}

static uint64_t key_of(const struct result *result, const struct lines *lines, size_t index)
{
	struct function_id function = row_function(&result->table, lines->items[index].row);

	return function_key(&function) + 2 * (uint64_t)(1 + COMPARE(index, lines->own));
}

static void draw(struct browser *browser, struct area area, struct area detail)
{
	const struct result *result = result_to_draw(browser, RESULT_CALLS, area);
	const struct row *function = function_to_draw(result, &browser->place.function, area);
	struct position *position = pane_position(browser);

	if (!function)
		return;

	scoped(lines) lines = list_lines(result, function, SIZE_MAX);
	const char *heading = lines.items[0].text;

	browser->page = area.height - 1;
	position->index = lines.own;
	for (size_t i = 1; i < lines.count; i++)
		if (key_of(result, &lines, i) == position->key)
			position->index = i;

	/* The heading stays in sight, and the list scrolls under it. */
	struct position scrolled = { .index = position->index - 1, .top = position->top };

	if (!position->key)
		scrolled.top = scrolled.index - MIN(scrolled.index, (size_t)browser->page / 2);

	size_t shown = position_scroll(&scrolled, lines.count - 1, browser->page);
	const struct line *current = &lines.items[position->index];

	position->top = scrolled.top;
	area_print(area, 1, STYLE_DIM, "%s", heading);
	for (size_t i = 0; i < shown; i++)
		draw_line(area_row(area, (int)i + 1), result, &lines, 1 + position->top + i,
			  browser->place.search);
	area_restyle(area_row(area, (int)(position->index - position->top)), STYLE_CURSOR);
	point_at(browser, &result->table,
		 current->row->kind == ROW_APPLICATION ? function : current->row);
	draw_detail(detail, result_event(result), current->text,
		    current->row->kind == ROW_PLAIN ? row_file_name(&result->table, current->row)
						    : "",
		    &current->row->inclusive[result->column]);
}

/* Empty if the pane is. */
static struct lines shown_lines(struct browser *browser, const struct result **result)
{
	const struct function_id *function = &browser->place.function;

	*result = results_table(&browser->results, RESULT_CALLS);

	const struct row *row =
		function->name && !(*result)->err ? result_find(*result, function) : NULL;

	return row ? list_lines(*result, row, SIZE_MAX) : (struct lines){ 0 };
}

static bool press(struct browser *browser, int key)
{
	const struct result *result;
	scoped(lines) lines = shown_lines(browser, &result);
	struct position *position = pane_position(browser);

	if (!lines.count)
		return false;
	if (position_move(position, key, lines.count, browser->page)) {
		position->key =
			key_of(result, &lines, MIN(MAX(position->index, 1), lines.count - 1));
	} else if ((key == PRESS_ENTER || key == PRESS_RIGHT) && browser->pointed.name) {
		bool is_itself =
			function_key(&browser->pointed) == function_key(&browser->place.function);

		go_to_pane(browser, is_itself ? PANE_SOURCE : PANE_CALLS);
	} else {
		return false;
	}
	return true;
}

static bool find(struct browser *browser, int step)
{
	const struct result *result;
	scoped(lines) lines = shown_lines(browser, &result);
	struct position *position = pane_position(browser);

	for (size_t i = step ? 1 : 0; lines.count && i <= lines.count; i++) {
		size_t index = (position->index + (step < 0 ? lines.count - i : i)) % lines.count;

		if (index && name_matches(lines.items[index].text, browser->place.search)) {
			position->key = key_of(result, &lines, index);
			return true;
		}
	}
	return false;
}

const struct pane_type calls_pane = { "Calls", "Enter|follow|Esc|back|a|source|/|search|f|focus|",
				      draw, press, find };
