/* The columns of metrics, and what the preamble says of them. With no metrics, nothing is added. */
#pragma once

#include "xperf/present/text/text_line.h"

struct phrase phrase_ratio(double value);
void line_ratio_titles(struct buffer *line, const struct table *table);
/* `figures` has one for each of the table's columns; NULL gives blanks. */
void line_ratios(struct buffer *line, const struct table *table, const struct figure *figures);
/* Adds ", ipc 1.25" for each that has a value. */
void line_ratio_list(struct buffer *line, const struct table *table, const struct figure *figures);
void ratio_preamble(const struct table *table, struct string_list *lines);
