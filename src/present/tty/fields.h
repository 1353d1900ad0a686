/* The figures that stand before each name. */
#pragma once

#include "lines.h"

enum field_kind {
	FIELD_SHARE, /* the one that the rows are ranked by */
	FIELD_SELF,
	FIELD_RUNNING,
	FIELD_CHANGE,
	FIELD_SAMPLES,
	FIELD_TIME,
	FIELD_LEAST,
	FIELD_MEAN,
	FIELD_GREATEST,
	FIELD_GREATEST_ID,
	FIELD_RATIO,
	FIELD_VADDR,
};

struct field {
	enum field_kind kind;
	size_t index; /* of its column, or its ratio */
	const char *title;
	int width;
};

struct fields {
	struct field *items;
	size_t count;
	size_t capacity;
};

/* Each is as wide as the lines need. With no room to spare, those that can be done without are left
 * out. The titles last as long as the lines. */
void fields_choose(struct fields *fields, const struct table *table, struct lines *lines,
		   bool has_room);
void fields_clear(struct fields *fields);

struct phrase field_text(const struct field *field, const struct table *table,
			 const struct line *line);
/* What a FIELD_SHARE shows. */
const struct figure *line_share(const struct table *table, const struct line *line, size_t column);
/* Of one of several columns: the event's label, or if that is long, its number. */
struct phrase column_title(const struct table *table, size_t column);
