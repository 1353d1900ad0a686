/* What the views work from: the selected counts, each with its column. */
#pragma once

#include "resolver.h"
#include "xperf/base/id_map.h"

struct pick {
	const struct count *count;
	const struct context *context;
	uint32_t column;
};

struct query {
	struct profile *profile;
	const struct selection *selection;
	const struct query_options *options; /* points to the next */
	struct query_options with_archive; /* the caller's, and the selection's archive */
	struct string_list *notes;
	struct summary summary;
	struct resolver *resolver;
	bool *event_is_selected;
	VECTOR(struct pick) picks;
	struct id_map symbol_verdicts;
};

NEVER_NULL struct query *query_new(struct profile *profile, const struct selection *selection,
				   const struct query_options *options, struct string_list *notes);
void query_free(struct query *query); /* accepts NULL */

static inline void figure_add(struct figure *sum, uint64_t samples, uint64_t weight)
{
	sum->samples += samples;
	sum->weight += weight;
}

/* filter.c */

/* Fills `picks`. Samples in an excluded function are left out; with `only_included`, so are those
 * that are not in an included one. */
struct error *filter_counts(struct query *query, bool only_included);
bool filter_includes_symbol(struct query *query, uint32_t symbol);
bool filter_excludes_symbol(struct query *query, uint32_t symbol);
NEVER_NULL struct error *filter_no_symbol_error(const struct query *query);

/* event_filter.c: fills `event_is_selected`. */
struct error *filter_events(struct query *query);

/* columns.c: sets the table's axis, events and columns, and each pick's column. */
void columns_assign(struct query *query, struct table *table);

/* flat_views.c, inclusive_views.c and tree_view.c: each adds the table's rows. */
void view_images(struct table *table);
void view_symbols(struct table *table);
struct error *view_inclusive(struct table *table);
struct error *view_tree(struct table *table);
