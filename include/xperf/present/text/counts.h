/* The results of `xperf count`, in ocount's two layouts, as TSV and as JSON. */
#pragma once

#include <stdio.h>

#include "xperf/analyze/metrics/counts.h"

struct count_heading {
	const char *subject; /* a program, or "the whole system" */
	uint64_t interval_ns; /* 0 unless the table is one interval of several */
	uint64_t unix_ns; /* when that interval ended */
	bool is_continued; /* an earlier interval has been printed */
	bool without_ratios; /* in the text, which is then just as ocount's */
};

void render_counts_text(FILE *out, const struct count_table *table,
			const struct count_heading *heading);
void render_counts_brief(FILE *out, const struct count_table *table,
			 const struct count_heading *heading);
void render_counts_tsv(FILE *out, const struct count_table *table,
		       const struct count_heading *heading);
/* An interval takes one line. */
void render_counts_json(FILE *out, const struct count_table *table,
			const struct count_heading *heading);
