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

struct elapsed_phrase {
	char text[160];
};

/* "longer, +650.0%: 308 ms -> 2.31 s a run". The time must be known. */
struct elapsed_phrase diff_elapsed_phrase(const struct diff_elapsed *elapsed);
