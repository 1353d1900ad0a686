/* A dimension is something that samples differ by, apart from their code: their thread, their CPU.
 * One table describes them all. It drives the words of a selection, --by, the titles of columns,
 * the fields of TSV and JSON, and pprof's labels. */
#pragma once

#include "xperf/base/error.h"

#define DIMENSION_LIMIT 12 /* the table has no more rows than this */

struct context;
struct query;
struct recording;

/* How --by shows a dimension. */
enum group_layout {
	LAYOUT_NONE, /* it does not */
	LAYOUT_SECTIONS, /* the whole view, once for each value */
	LAYOUT_SPREAD, /* each function with its least, mean and greatest cost */
};

/* Only `name` is required: with no `tag` there is no filter, with no `layout` no --by, and so on.
 * LAYOUT_SPREAD needs `plural`, `id_of`, `tag` and `id_field`. */
struct dimension {
	const char *name; /* in messages, and for --by */
	const char *plural; /* of what a recording must keep apart to have it */

	/* A value is an id, a text or both. The id is NO_INDEX if it was not recorded, and the text
	 * is then "", never NULL. A `tag` needs one of the two. */
	uint32_t (*id_of)(const struct query *query, const struct context *context);
	const char *(*text_of)(const struct query *query, const struct context *context);
	bool is_task; /* the same id in another recording is another task */
	unsigned merged_by; /* the MERGE_ flags that add its ids up */

	const char *tag; /* TAG:VALUE selects by id, or if there are no ids by text */
	const char *why_absent; /* for a profile that has no values */
	const char *remedy;

	const char *id_field; /* in TSV and JSON, and as a pprof label */
	const char *text_field;

	enum group_layout layout;
	size_t detail_count; /* so many rows after this one divide its sections further */
	const char *detail_heading; /* of such a row: what comes before its value */
	const char *title_field; /* in TSV and JSON, for a section's title if it is not a value */
	const char *section_heading;
	const char *column_heading;
	/* Counts the values that a spread is taken over. Without it, those with samples are. */
	struct error *(*count_values)(const struct query *query, size_t *count);
};

/* The rows that some code refers to by name. A new row needs no entry here. */
enum {
	DIMENSION_EVENT,
	DIMENSION_APPLICATION,
	DIMENSION_CPU,
	DIMENSION_PROCESS,
	DIMENSION_THREAD,
	DIMENSION_RANK,
	DIMENSION_STATE,
};

extern const struct dimension dimensions[];
extern const size_t dimension_count;

#define DIMENSION(name) (&dimensions[DIMENSION_##name])

struct dimension_value {
	uint32_t id; /* NO_INDEX if it was not recorded, or is merged */
	uint32_t recording; /* from 1, if tasks of several recordings had that id; else 0 */
	const char *text; /* "" if there is none */
};

struct dimension_value dimension_value(const struct dimension *dimension, const struct query *query,
				       const struct context *context);

/* Accepts NULL. */
static inline enum group_layout dimension_layout(const struct dimension *dimension)
{
	return dimension ? dimension->layout : LAYOUT_NONE;
}

/* Whether the query's selection admits the context's value, or the recording's rank. */
bool dimension_admits(const struct dimension *dimension, const struct query *query,
		      const struct context *context);
bool dimension_admits_rank(const struct query *query, const struct recording *recording);
