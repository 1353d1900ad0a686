/* A comparison in each format. Names are made harmless; the caller checks the stream for errors. */
#pragma once

#include <stdio.h>

#include "xperf/analyze/diff/diff.h"

struct diff_report {
	const struct diff *diff;
	const char *sessions[SIDES]; /* as the user knows them */
	const struct string_list *warnings;
	bool is_regression;
};

void render_diff_text(FILE *out, const struct diff_report *report);
void render_diff_tsv(FILE *out, const struct diff_report *report);
void render_diff_json(FILE *out, const struct diff_report *report);

/* The pieces of the text, which a terminal lays out in its own way. */
struct diff_cell {
	char text[40];
};

struct diff_cells {
	const char *verdict;
	struct diff_cell costs[SIDES];
	struct diff_cell change;
	struct diff_cell own;
	struct diff_cell margin;
	const char *image;
	const char *symbol;
};

/* Adds the printable lines above the table. */
void diff_answer(const struct diff_report *report, struct string_list *lines);
struct diff_cells diff_cells_of(const struct diff *diff, const struct diff_row *row);
struct diff_cells diff_cells_of_minor_rows(const struct diff *diff); /* with no name */
int diff_cost_width(const struct diff *diff);

struct elapsed_phrase {
	char text[160];
};

/* "longer, +650.0%: 308 ms -> 2.31 s a run". The time must be known. */
struct elapsed_phrase diff_elapsed_phrase(const struct diff_elapsed *elapsed);
