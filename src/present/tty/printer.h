/* Writes to a terminal a line at a time. Each is drawn on a canvas first, which clips it and makes
 * its text harmless. */
#pragma once

#include <stdio.h>

#include "xperf/present/canvas/display.h"
#include "xperf/present/canvas/figures.h"
#include "xperf/present/canvas/fitting.h"

struct printer {
	FILE *out;
	const struct display *display;
	struct canvas canvas;
	int width; /* the display's, unless a table cannot do with so little */
};

struct printer printer_begin(FILE *out, const struct display *display);
void printer_clear(struct printer *printer);

/* A blank line, which the next call writes. */
struct area printer_line(struct printer *printer);
void printer_end_line(struct printer *printer);

void printer_skip_line(struct printer *printer);
/* On as many lines as it takes. */
void printer_paragraph(struct printer *printer, enum style style, const char *format, ...)
	PRINTF_LIKE(3, 4);
