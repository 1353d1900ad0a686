/* A screenful of characters in memory. Whatever text is put on it is first made harmless. */
#pragma once

#include "xperf/base/alloc.h"

/* What a character means. The terminal decides how that looks. */
enum style {
	STYLE_PLAIN,
	STYLE_DIM,
	STYLE_BOLD,
	STYLE_TITLE,
	STYLE_ACTIVE, /* the tab that is shown */
	STYLE_KEY,
	STYLE_WARNING,
	STYLE_COOL,
	STYLE_WARM,
	STYLE_HOT,
	STYLE_MATCH,
	STYLE_CURSOR,
	/* A flame graph's boxes. The style after each is a second shade of it. */
	STYLE_BOX_PROGRAM,
	STYLE_BOX_LIBRARY = STYLE_BOX_PROGRAM + 2,
	STYLE_BOX_KERNEL = STYLE_BOX_LIBRARY + 2,
	STYLE_BOX_SCRIPT = STYLE_BOX_KERNEL + 2,
	STYLE_BOX_OTHER = STYLE_BOX_SCRIPT + 2,
	STYLE_COUNT = STYLE_BOX_OTHER + 2
};

struct cell {
	uint32_t code; /* 0 in the second half of a wide character */
	enum style style;
};

/* All zero is empty. */
struct canvas {
	int width;
	int height;
	bool is_ascii; /* and not UTF-8, for which LC_CTYPE must be set */
	struct cell *cells; /* row after row */
};

/* A rectangle of a canvas. Drawing is relative to its corner, and is clipped to it. */
struct area {
	struct canvas *canvas;
	int x;
	int y;
	int width;
	int height;
};

/* Leaves it blank. */
void canvas_resize(struct canvas *canvas, int width, int height);
void canvas_clear(struct canvas *canvas);

/* The text as it would be shown: printable, with \uNNNN for what has no width or no glyph here.
 * Lines, blocks and arrows turn into ASCII if need be. The caller frees it. */
NEVER_NULL char *canvas_text(const struct canvas *canvas, const char *text);
int canvas_columns(const struct canvas *canvas, const char *text);

struct area canvas_area(struct canvas *canvas);
struct area area_part(struct area area, int x, int y, int width, int height);

static inline struct area area_row(struct area area, int y)
{
	return area_part(area, 0, y, area.width, 1);
}

static inline struct area area_below(struct area area, int y)
{
	return area_part(area, 0, y, area.width, area.height - y);
}

static inline struct area area_after(struct area area, int x)
{
	return area_part(area, x, 0, area.width - x, area.height);
}

/* These write on the first row, and end in an ellipsis where the text does not fit. The first
 * returns the column after the text. The second ends at the right edge, and returns where it began.
 */
int area_print(struct area area, int x, enum style style, const char *format, ...)
	PRINTF_LIKE(4, 5);
int area_print_right(struct area area, enum style style, const char *format, ...) PRINTF_LIKE(3, 4);

void area_fill(struct area area, enum style style, const char *character);
void area_restyle(struct area area, enum style style);
