/* Lines of text in opreport's manner. */
#pragma once

#include <stdio.h>

#include "xperf/analyze/table/table.h"
#include "xperf/base/buffer.h"

#define PARTIAL_WARNING "Partial profile: some of its files are damaged"

/* Adds text, made printable, and pads it to `width`; what overflows gets one space. */
void line_field(struct buffer *line, int width, const char *format, ...) PRINTF_LIKE(3, 4);
void line_number(struct buffer *line, int width, uint64_t number);
/* Adds text, made printable. */
void line_text(struct buffer *line, const char *format, ...) PRINTF_LIKE(2, 3);
/* Adds the name of a ROW_GROUP, with its id if that was kept. */
void line_group(struct buffer *line, const struct table *table, const struct row *group);
void line_repeat(struct buffer *line, char character, size_t count);
/* Writes the line without its trailing spaces, and empties it. */
void line_end(struct buffer *line, FILE *out);

/* Seven characters. */
struct percent_text {
	char text[32];
};

struct percent_text percent_text(double percent);
/* With a sign, and longer if need be. */
struct percent_text change_text(double percent);

/* Adds a printable title for each column, all different and none longer than `width`. */
void column_titles(const struct table *table, size_t width, struct string_list *titles);
