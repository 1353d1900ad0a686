/* A row for each function. */
#include <string.h>

#include "panes.h"

#define WIDEST_FILE 20

struct ordering {
	const struct result *result;
	enum function_order order;
};

static int compare_rows(const void *left, const void *right, void *argument)
{
	const struct ordering *ordering = argument;
	const struct table *table = &ordering->result->table;
	size_t column = ordering->result->column;
	const struct row *a = *(const struct row *const *)left;
	const struct row *b = *(const struct row *const *)right;
	int by_self = COMPARE(b->self[column].weight, a->self[column].weight);
	int by_total = COMPARE(b->inclusive[column].weight, a->inclusive[column].weight);
	int first = ordering->order == ORDER_TOTAL  ? by_total
		    : ordering->order == ORDER_NAME ? strcasecmp(a->symbol, b->symbol)
		    : ordering->order == ORDER_FILE
			    ? strcmp(row_file_name(table, a), row_file_name(table, b))
			    : 0;

	return first ?: by_self ?: by_total ?: strcmp(a->symbol, b->symbol) ?: COMPARE(a->vaddr, b->vaddr);
}

static void row_list_clear(struct row_list *rows)
{
	vector_clear(rows);
}

/* Those that match the search, in order. */
static struct row_list list_rows(const struct place *place, struct result *result)
{
	struct row_list *all = &result->table.rows;
	struct row_list rows = { 0 };

	if (result->order != (int)place->order && all->count)
		qsort_r(all->items, all->count, sizeof(*all->items), compare_rows,
			&(struct ordering){ result, place->order });
	result->order = (int)place->order;
	vector_for_each(row, all)
		if (!*place->search || name_matches((*row)->symbol, place->search))
			vector_push(&rows, *row);
	return rows;
}

static uint64_t key_of(const struct result *result, const struct row *row)
{
	struct function_id function = row_function(&result->table, row);

	return function_key(&function);
}

static void find_position(struct position *position, const struct result *result,
			  const struct row_list *rows)
{
	if (!position->key || (position->index < rows->count &&
			       key_of(result, rows->items[position->index]) == position->key))
		return;
	for (size_t i = 0; i < rows->count; i++)
		if (key_of(result, rows->items[i]) == position->key)
			position->index = i;
}

struct layout {
	const struct result *result;
	bool has_totals;
	bool ranks_by_total;
	bool has_amounts;
	int bar_width;
	int name_x;
	int name_width;
	int file_width;
	double largest;
};

#define AMOUNT_WIDTH 15

static const struct figure *ranked(const struct layout *layout, const struct row *row)
{
	return &(layout->ranks_by_total ? row->inclusive : row->self)[layout->result->column];
}

static struct layout lay_out(const struct result *result, const struct row_list *rows,
			     enum function_order order, int width)
{
	struct layout layout = { .result = result,
				 .has_totals = result->question.options.inclusive,
				 .has_amounts = width >= 100,
				 .bar_width = width >= 100  ? 12
					      : width >= 60 ? 8
							    : 0 };

	layout.ranks_by_total = layout.has_totals && order == ORDER_TOTAL;
	vector_for_each(row, rows) {
		int length = (int)strlen(row_file_name(&result->table, *row));

		layout.largest = MAX(layout.largest, ranked(&layout, *row)->percent);
		layout.file_width = MAX(layout.file_width, length);
	}
	layout.file_width =
		width < 50 ? 0 : MIN(MAX(layout.file_width, 5), MIN(width / 6, WIDEST_FILE));
	layout.name_x = SHARE_WIDTH * (1 + layout.has_totals) + AMOUNT_WIDTH * layout.has_amounts +
			layout.bar_width + 1;
	layout.name_width = width - layout.name_x - layout.file_width - 2;
	return layout;
}

static void draw_title(struct area row, int x, const char *title, bool is_sorted)
{
	area_print(row, x, is_sorted ? STYLE_BOLD : STYLE_DIM, "%s%s", title, is_sorted ? "▾" : "");
}

static void draw_titles(struct area row, const struct layout *layout, enum function_order order)
{
	const struct result *result = layout->result;
	bool is_time = event_is_time(result_event(result));

	draw_title(row, 2, "Self", order == ORDER_SELF);
	if (layout->has_totals)
		draw_title(row, SHARE_WIDTH + 1, "Total", order == ORDER_TOTAL);
	if (layout->has_amounts)
		area_print(row, SHARE_WIDTH * (1 + layout->has_totals), STYLE_DIM, "%*s",
			   AMOUNT_WIDTH - 1,
			   layout->ranks_by_total ? (is_time ? "Total time" : "Total events")
						  : (is_time ? "Self time" : "Self events"));
	draw_title(row, layout->name_x, "Function", order == ORDER_NAME);
	if (layout->file_width)
		draw_title(row, row.width - layout->file_width - 1, "File", order == ORDER_FILE);
}

static void draw_row(struct area line, const struct layout *layout, const struct row *row,
		     const char *name, const char *search)
{
	const struct result *result = layout->result;
	const struct profile_event *event = result_event(result);
	const struct figure *figure = ranked(layout, row);
	int x = draw_share(line, 0, &row->self[result->column]);

	if (layout->has_totals)
		x = draw_share(line, x, &row->inclusive[result->column]);
	if (layout->has_amounts)
		x = area_print(line, x, STYLE_DIM, "%*s ", AMOUNT_WIDTH - 1,
			       figure->weight ? weight_phrase(event, figure->weight).text : "");
	draw_bar(line, x, layout->bar_width, figure->percent, layout->largest);
	draw_matching(line, layout->name_x, STYLE_PLAIN, name, search);
	area_print(area_part(line, line.width - layout->file_width - 1, 0, layout->file_width, 1),
		   0, STYLE_DIM, "%s",
		   row->is_inlined ? "(inlined)" : row_file_name(&result->table, row));
}

static void draw(struct browser *browser, struct area area, struct area detail)
{
	struct result *result = result_to_draw(browser, RESULT_FUNCTIONS, area);
	const struct place *place = &browser->place;
	struct position *position = pane_position(browser);

	if (!result)
		return;

	scoped(row_list) rows = list_rows(place, result);
	struct layout layout = lay_out(result, &rows, place->order, area.width);
	scoped(string_list) names = { 0 };
	scoped(string_list) fitted = { 0 };

	if (!rows.count) {
		draw_notice(area, "No function's name has that in it.");
		return;
	}
	browser->page = area.height - 1;
	find_position(position, result, &rows);

	size_t shown = position_scroll(position, rows.count, browser->page);
	const struct row *current = rows.items[position->index];

	draw_titles(area, &layout, place->order);
	for (size_t i = 0; i < shown; i++)
		string_list_add(&names, "%s", rows.items[position->top + i]->symbol);
	fit_names(area.canvas, &names, layout.name_width, &fitted);
	for (size_t i = 0; i < shown; i++)
		draw_row(area_row(area, (int)i + 1), &layout, rows.items[position->top + i],
			 fitted.items[i], place->search);
	area_restyle(area_row(area, (int)(position->index - position->top) + 1), STYLE_CURSOR);
	point_at(browser, &result->table, current);
	draw_detail(detail, result_event(result), current->symbol,
		    row_file_name(&result->table, current), ranked(&layout, current));
}

static bool press(struct browser *browser, int key)
{
	struct result *result = results_table(&browser->results, RESULT_FUNCTIONS);
	struct place *place = &browser->place;
	struct position *position = pane_position(browser);
	bool has_stacks = result->question.options.inclusive;
	scoped(row_list) rows = list_rows(place, result);

	if (position_move(position, key, rows.count, browser->page)) {
		/* At the top, the cursor stays with whatever is hottest. */
		position->key = position->index && position->index < rows.count
					? key_of(result, rows.items[position->index])
					: 0;
	} else if (key == 's') {
		place->order = place->order % ORDER_FILE + 1;
		place->order += place->order == ORDER_TOTAL && !has_stacks;
		*position = (struct position){ 0 };
	} else if ((key == PRESS_ENTER || key == PRESS_RIGHT) && browser->pointed.name) {
		go_to_pane(browser, has_stacks ? PANE_CALLS : PANE_SOURCE);
	} else {
		return false;
	}
	return true;
}

static bool find(struct browser *browser, int step)
{
	if (step)
		return press(browser, step > 0 ? PRESS_DOWN : PRESS_UP);
	*pane_position(browser) = (struct position){ 0 };
	return true;
}

const struct pane_type functions_pane = { "Functions",
					  "Enter|open|a|source|/|search|s|sort|f|focus|t|thread|",
					  draw, press, find };
