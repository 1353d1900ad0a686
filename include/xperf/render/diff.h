/* A comparison in each format. Names are made harmless; the caller checks the stream for errors. */
#pragma once

#include <stdio.h>

#include "xperf/query/diff.h"

struct diff_report {
	const struct diff *diff;
	const char *sessions[SIDES]; /* as the user knows them */
	const struct string_list *warnings;
	bool is_regression;
};

void render_diff_text(FILE *out, const struct diff_report *report);
void render_diff_tsv(FILE *out, const struct diff_report *report);
void render_diff_json(FILE *out, const struct diff_report *report);
