/* What the views work from: the selected counts, each with its column. */
#pragma once

#include "xperf/analyze/names/resolver.h"
#include "xperf/base/id_map.h"

struct pick {
	const struct count *count;
	const struct context *context;
	uint32_t column;
};

struct arc_pick {
	const struct arc *arc;
	const struct context *context;
	uint32_t column; /* NO_INDEX if its thread or CPU has no samples */
};

struct pick_list {
	struct pick *items;
	size_t count;
	size_t capacity;
};

struct arc_pick_list {
	struct arc_pick *items;
	size_t count;
	size_t capacity;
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
	struct pick_list picks;
	struct arc_pick_list arcs; /* those whose context and both images are selected */
	struct id_map symbol_verdicts;
	uint32_t *first_recordings; /* for each recording, the one that it continues; else itself */
	struct id_map shared_ids; /* the pids and tids that stand for more than one task */
};

NEVER_NULL struct query *query_new(struct profile *profile, const struct selection *selection,
				   const struct query_options *options, struct string_list *notes);
void query_free(struct query *query); /* accepts NULL */

static inline const struct recording *context_recording(const struct query *query,
							const struct context *context)
{
	const struct description *description = &query->profile->description;

	return &description->recordings.items[description->runs.items[context->run].recording];
}

/* NO_INDEX unless it is of a parallel job. */
static inline uint32_t recording_rank(const struct recording *recording)
{
	return *recording->job ? recording->rank : NO_INDEX;
}

static inline bool image_is_in_kernel(const struct image *image)
{
	return image->kind == IMAGE_KERNEL || image->kind == IMAGE_MODULE;
}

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

bool filter_admits_rank(const struct query *query, const struct recording *recording);
bool filter_name_means_symbol(struct query *query, const char *name, uint32_t symbol);
bool filter_path_names_image(const struct query *query, const char *typed);

/* unmatched.c: notes each name and number in the selection that the profile does not have. */
void note_unmatched(struct query *query, bool with_callers);

/* tasks.c */

void tasks_find_shared_ids(struct query *query);
/* What tells the context's thread or process, whose id is `id`, from others that had that id: the
 * number of its recording, from 1. It is 0 if no other had it. */
uint32_t task_recording(const struct query *query, const struct context *context, uint32_t id);

/* event_filter.c: fills `event_is_selected`. */
struct error *filter_events(struct query *query);

/* time_filter.c */

/* The slices of a run that stand for the selection's range of time. */
struct slice_range {
	uint64_t from_ms;
	uint64_t to_ms; /* exclusive */
};

struct slice_range time_filter_slices(const struct time_range *range, const struct run *run);
/* Says how the range was rounded, or why the profile cannot be cut by time. */
struct error *time_filter_check(const struct query *query);
NEVER_NULL struct error *time_filter_empty_error(const struct query *query);

/* columns.c: sets the table's axis, events and columns, and each pick's column. */
struct error *columns_assign(struct query *query, struct table *table);

/* flat_views.c, inclusive_views.c and tree_view.c: each adds the table's rows. */
void view_images(struct table *table);
void view_symbols(struct table *table);
struct error *view_inclusive(struct table *table);
struct error *view_tree(struct table *table);
/* query.c: the one of those that the options ask for. */
struct error *view_as_asked(struct table *table);

/* These only add and weigh a row for each function. */
void gather_symbols(struct table *table);
void gather_inclusive(struct table *table);

/* thread_view.c, rank_view.c and owner_view.c: the groupings of those views. */
struct error *view_by_thread(struct table *table);
struct error *view_by_rank(struct table *table);
struct error *view_by_owner(struct table *table);
