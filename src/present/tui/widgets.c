#include "widgets.h"

#include <string.h>

#include "xperf/present/tui/keys.h"

#define SCROLL_MARGIN 2

bool position_move(struct position *position, int key, size_t count, int page)
{
	size_t last = count ? count - 1 : 0;
	size_t step = key == PRESS_PAGE_UP || key == PRESS_PAGE_DOWN ? (size_t)MAX(page, 1) : 1;

	if (key == PRESS_UP || key == PRESS_PAGE_UP)
		position->index -= MIN(step, position->index);
	else if (key == PRESS_DOWN || key == PRESS_PAGE_DOWN)
		position->index = MIN(position->index + step, last);
	else if (key == PRESS_HOME || key == PRESS_END)
		position->index = key == PRESS_END ? last : 0;
	else
		return false;
	if (key == PRESS_PAGE_UP)
		position->top -= MIN(step, position->top);
	if (key == PRESS_PAGE_DOWN)
		position->top += step;
	return true;
}

size_t position_scroll(struct position *position, size_t count, int height)
{
	size_t rows = (size_t)MAX(height, 1);
	size_t margin = MIN(SCROLL_MARGIN, (rows - 1) / 2);

	position->index = MIN(position->index, count ? count - 1 : 0);
	if (position->index < position->top + margin)
		position->top = position->index - MIN(margin, position->index);
	if (position->index + margin >= position->top + rows)
		position->top = position->index + margin + 1 - rows;
	position->top = MIN(position->top, count - MIN(count, rows));
	return MIN(rows, count - position->top);
}

bool name_matches(const char *name, const char *search)
{
	return *search && strcasestr(name, search);
}

int draw_matching(struct area row, int x, enum style style, const char *text, const char *search)
{
	const char *match = *search ? strcasestr(text, search) : NULL;

	if (!match)
		return area_print(row, x, style, "%s", text);
	x = area_print(row, x, style, "%.*s", (int)(match - text), text);
	x = area_print(row, x, STYLE_MATCH, "%.*s", (int)strlen(search), match);
	return area_print(row, x, style, "%s", match + strlen(search));
}

static struct area draw_paragraph(struct area area, enum style style, const char *text)
{
	scoped(string_list) lines = { 0 };

	if (!*text)
		return area;
	wrap_text(area, " ", text, &lines);
	for (size_t i = 0; i < lines.count; i++)
		area_print(area_row(area, (int)i), 0, style, "%s", lines.items[i]);
	return area_below(area, (int)lines.count);
}

void draw_notice(struct area area, const char *text)
{
	draw_paragraph(area_below(area, 1), STYLE_DIM, text);
}

void draw_error(struct area area, const struct error *err)
{
	area = draw_paragraph(area_below(area, 1), STYLE_BOLD, error_message(err));
	area = draw_paragraph(area, STYLE_PLAIN, error_cause(err));
	draw_paragraph(area, STYLE_DIM, error_remedy(err));
}

void draw_heading(struct area row, const char *title)
{
	area_fill(area_row(row, 0), STYLE_DIM, "─");
	area_print(row, 1, STYLE_BOLD, " %s ", title);
}

struct area draw_box(struct area area, const char *title, int width, int height)
{
	width = MIN(width + 2, area.width);
	height = MIN(height + 2, area.height);

	struct area box = area_part(area, (area.width - width) / 2, (area.height - height) / 2,
				    width, height);
	struct area inside = area_part(box, 1, 1, width - 2, height - 2);

	area_fill(box, STYLE_DIM, "│");
	area_fill(inside, STYLE_PLAIN, " ");
	draw_heading(area_part(box, 1, 0, width - 2, 1), title);
	area_fill(area_row(box, height - 1), STYLE_DIM, "─");
	area_print(box, 0, STYLE_DIM, "┌");
	area_print_right(box, STYLE_DIM, "┐");
	area_print(area_row(box, height - 1), 0, STYLE_DIM, "└");
	area_print_right(area_row(box, height - 1), STYLE_DIM, "┘");
	return inside;
}
