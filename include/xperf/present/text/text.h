/* A report as text, in opreport's layouts. */
#pragma once

#include <stdio.h>

#include "xperf/present/report.h"

void render_text(FILE *out, const struct report *report);

/* Adds the printable lines that open it: "CPU: ...", "Counted ...". */
void render_preamble(const struct table *table, struct string_list *lines);
