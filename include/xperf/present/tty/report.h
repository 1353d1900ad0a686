/* A report for someone at a terminal: fitted to its width, with the answer first. */
#pragma once

#include "xperf/analyze/table/breakdown.h"
#include "xperf/present/canvas/display.h"
#include "xperf/present/report.h"

/* The rows that take the place of a column for each thread or CPU. */
struct tty_division {
	const struct dimension *dimension;
	struct breakdown breakdown; /* may be empty */
};

struct tty_report {
	struct report report;
	const struct display *display;
	const struct table *hottest; /* functions, of which the first few come first; may be NULL */
	struct tty_division divisions[2];
	bool shows_all; /* no list is cut short */
};

void render_tty_report(FILE *out, const struct tty_report *shown);
/* The first rows of a table of functions. */
void render_tty_hottest(FILE *out, const struct display *display, const struct table *table,
			size_t count);
