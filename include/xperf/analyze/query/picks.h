/* Picks are the counts and arcs of a profile that a query has selected. */
#pragma once

#include "xperf/analyze/query/analysis.h"

struct figure {
	uint64_t samples;
	uint64_t weight;
	double percent;
};

static inline void figure_add(struct figure *sum, uint64_t samples, uint64_t weight)
{
	sum->samples += samples;
	sum->weight += weight;
}

/* A wait that is shorter than a period has weight, but may have no sample. */
static inline bool figure_is_empty(const struct figure *figure)
{
	return !figure->samples && !figure->weight;
}

struct pick {
	const struct count *count;
	const struct context *context;
	uint32_t column; /* of the result; 0 until one is assigned */
};

struct arc_pick {
	const struct arc *arc;
	const struct context *context;
	uint32_t column; /* NO_INDEX if its thread or CPU has no samples */
};

/* All zero is empty. */
struct picks {
	VECTOR(struct pick) counts;
	VECTOR(struct arc_pick) arcs; /* those whose context and both images are selected */
	bool *event_is_selected; /* for each of the profile's; NULL in the picks of a group */
	struct count *moved; /* with `charges_waiters`, the counts that the picks point to */
};

/* Applies the query's selection. Samples in an excluded function are left out; with
 * `only_included`, so are those that are not in an included one. Fails if none is left. */
struct error *picks_select(const struct query *query, bool only_included, struct picks *picks);
void picks_clear(struct picks *picks);

/* For a view in which -i or -e has left no function. */
NEVER_NULL struct error *picks_no_symbol_error(const struct query *query);
