/* The layout of every view that has a row for each function. */
#pragma once

#include "xperf/present/text/text_line.h"

void text_symbols(FILE *out, const struct table *table, bool with_header);
