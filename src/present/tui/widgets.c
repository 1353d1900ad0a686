#include "widgets.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "xperf/present/text/name_fit.h"
#include "xperf/present/tui/keys.h"

#define SCROLL_MARGIN 2
#define WARM_PERCENT 5
#define HOT_PERCENT 20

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

int draw_share(struct area row, int x, const struct figure *figure)
{
	if (!figure || figure_is_empty(figure))
		return x + SHARE_WIDTH;
	if (figure->percent < 0.05)
		return area_print(row, x, STYLE_DIM, " <0.1%% ");
	return area_print(row, x, STYLE_PLAIN, "%5.1f%% ", figure->percent);
}

int draw_bar(struct area row, int x, int width, double percent, double full_percent)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉", "█" };
	enum style style = percent >= HOT_PERCENT    ? STYLE_HOT
			   : percent >= WARM_PERCENT ? STYLE_WARM
						     : STYLE_COOL;
	int left = percent > 0 ? (int)(MIN(percent / full_percent, 1) * width * 8 + 0.5) : 0;

	for (int i = 0; left > 0; i++, left -= 8)
		area_print(row, x + i, style, "%s", eighths[MIN(left, 8)]);
	return x + width + (width > 0);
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

void fit_names(const struct canvas *canvas, const struct string_list *names, int width,
	       struct string_list *fitted)
{
	scoped(string_list) shown = { 0 };

	vector_for_each(name, names)
		vector_push(&shown, canvas_text(canvas, *name));
	names_fit((const char *const *)shown.items, shown.count, (size_t)MAX(width, 1), fitted);
}

/* The bytes of the first line of printable text. */
static size_t line_size(const char *text, size_t width)
{
	size_t size = 0;
	size_t at_space = 0;

	for (size_t columns = 0; text[size]; size++) {
		columns += name_columns((char[]){ text[size], '\0' });
		if (text[size] == ' ')
			at_space = size;
		if (columns > width)
			return at_space ?: size;
	}
	return size;
}

void wrap_text(struct area area, const char *lead, const char *text, struct string_list *lines)
{
	autofree char *shown = canvas_text(area.canvas, text);
	int indent = canvas_columns(area.canvas, lead);
	const char *next = shown;

	do {
		size_t size = line_size(next, (size_t)MAX(area.width - indent, 2));

		string_list_add(lines, "%*s%.*s", indent, next == shown ? lead : "", (int)size,
				next);
		next += size + (next[size] == ' ');
	} while (*next);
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

struct phrase grouped_number(uint64_t number)
{
	char digits[24];
	int left = snprintf(digits, sizeof(digits), "%" PRIu64, number);
	struct phrase phrase = { 0 };
	char *end = phrase.text;

	for (const char *digit = digits; *digit; digit++) {
		*end++ = *digit;
		if (--left && left % 3 == 0)
			*end++ = ',';
	}
	return phrase;
}

struct phrase weight_phrase(const struct profile_event *event, uint64_t weight)
{
	return event_is_time(event) ? phrase_time(weight) : grouped_number(weight);
}
