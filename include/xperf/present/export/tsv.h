/* A report as tab-separated values. */
#pragma once

#include <stdio.h>

#include "xperf/present/report.h"

/* Needs a table whose columns are events and whose percentages are global. */
void render_tsv(FILE *out, const struct report *report);

/* Escapes what would break a field. */
void tsv_print_text(FILE *out, const char *text);
/* The name of a metric that another field has too, in TSV and JSON; NULL if there is none. */
const char *tsv_repeated_title(const struct table *table);
