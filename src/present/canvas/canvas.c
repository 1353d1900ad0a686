#include "xperf/present/canvas/canvas.h"

#include <inttypes.h>
#include <string.h>
#include <wchar.h>

#include "xperf/base/buffer.h"
#include "xperf/base/text.h"

#define ELLIPSIS "…"

/* Takes a character from valid UTF-8. */
static uint32_t take_code(const char **text)
{
	uint8_t first = (uint8_t) * (*text)++;
	int following = (first >= 0xc0) + (first >= 0xe0) + (first >= 0xf0);
	uint32_t code = following ? first & (0x3fU >> following) : first;

	while (following--)
		code = code << 6 | ((uint8_t) * (*text)++ & 0x3f);
	return code;
}

/* 0 if it is not one of the characters that the browser draws with. */
static char ascii_for(uint32_t code)
{
	static const char pairs[] = "│|─-├|└`┌+┐+┘+╰+▸+▾-…~·-←<→>↑^↓v↻*●*"
				    "█#▉#▊#▋#▌#▍:▎:▏|▁_▂_▃.▄.▅:▆:▇#";

	for (const char *next = pairs; *next; next++)
		if (take_code(&next) == code)
			return *next;
	return 0;
}

static int code_columns(uint32_t code)
{
	return code < 0x80 ? 1 : wcwidth((wchar_t)code);
}

char *canvas_text(const struct canvas *canvas, const char *text)
{
	autofree char *printable = text_printable(text);
	struct buffer shown = { 0 };

	for (const char *next = printable; *next;) {
		const char *start = next;
		uint32_t code = take_code(&next);

		if (code < 0x80 || (!canvas->is_ascii && code_columns(code) > 0))
			buffer_put(&shown, start, (size_t)(next - start));
		else if (ascii_for(code))
			buffer_put_u8(&shown, (uint8_t)ascii_for(code));
		else
			buffer_printf(&shown, "\\u%04" PRIx32, code);
	}
	return buffer_take_text(&shown);
}

static int shown_columns(const char *shown)
{
	int columns = 0;

	while (*shown)
		columns += code_columns(take_code(&shown));
	return columns;
}

int canvas_columns(const struct canvas *canvas, const char *text)
{
	autofree char *shown = canvas_text(canvas, text);

	return shown_columns(shown);
}

void canvas_resize(struct canvas *canvas, int width, int height)
{
	size_t count = (size_t)width * (size_t)height;

	canvas->width = width;
	canvas->height = height;
	canvas->cells = xreallocarray(canvas->cells, count, sizeof(*canvas->cells));
	for (size_t i = 0; i < count; i++)
		canvas->cells[i] = (struct cell){ ' ', STYLE_PLAIN };
}

void canvas_clear(struct canvas *canvas)
{
	free(take(canvas->cells));
	canvas->width = canvas->height = 0;
}

struct area canvas_area(struct canvas *canvas)
{
	return (struct area){ canvas, 0, 0, canvas->width, canvas->height };
}

struct area area_part(struct area area, int x, int y, int width, int height)
{
	if (x < 0 || y < 0 || x >= area.width || y >= area.height || width <= 0 || height <= 0)
		return (struct area){ .canvas = area.canvas };
	return (struct area){ area.canvas, area.x + x, area.y + y, MIN(width, area.width - x),
			      MIN(height, area.height - y) };
}

static struct cell *row_of(struct area area, int y)
{
	return area.canvas->cells + (ptrdiff_t)(area.y + y) * area.canvas->width;
}

/* A wide character that loses one half loses both. */
static void set_cell(struct area area, int x, int y, struct cell cell)
{
	struct cell *row = row_of(area, y);
	int column = area.x + x;

	if (column && !row[column].code)
		row[column - 1].code = ' ';
	if (column + 1 < area.canvas->width && !row[column + 1].code)
		row[column + 1].code = ' ';
	row[column] = cell;
}

static uint32_t first_code(const struct canvas *canvas, const char *text)
{
	autofree char *shown = canvas_text(canvas, text);
	const char *next = shown;

	return take_code(&next);
}

static int put_shown(struct area area, int x, enum style style, const char *shown)
{
	if (x < 0 || x >= area.width)
		return MAX(x, area.width);
	while (*shown) {
		uint32_t code = take_code(&shown);
		int columns = code_columns(code);

		if (x + columns > area.width) {
			set_cell(area, area.width - 1, 0,
				 (struct cell){ first_code(area.canvas, ELLIPSIS), style });
			return area.width;
		}
		set_cell(area, x, 0, (struct cell){ code, style });
		if (columns == 2)
			set_cell(area, x + 1, 0, (struct cell){ 0, style });
		x += columns;
	}
	return x;
}

PRINTF_LIKE(2, 0) static char *format_shown(struct area area, const char *format, va_list args)
{
	autofree char *text = xvasprintf(format, args);

	return canvas_text(area.canvas, text);
}

int area_print(struct area area, int x, enum style style, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	autofree char *shown = format_shown(area, format, args);

	va_end(args);
	return put_shown(area, x, style, shown);
}

int area_print_right(struct area area, enum style style, const char *format, ...)
{
	va_list args;

	va_start(args, format);

	autofree char *shown = format_shown(area, format, args);
	int x = area.width - shown_columns(shown);

	va_end(args);
	x = MAX(x, 0);
	put_shown(area, x, style, shown);
	return x;
}

void area_fill(struct area area, enum style style, const char *character)
{
	struct cell cell = { first_code(area.canvas, character), style };

	for (int y = 0; y < area.height; y++)
		for (int x = 0; x < area.width; x++)
			set_cell(area, x, y, cell);
}

void area_restyle(struct area area, enum style style)
{
	for (int y = 0; y < area.height; y++)
		for (int x = 0; x < area.width; x++)
			row_of(area, y)[area.x + x].style = style;
}
