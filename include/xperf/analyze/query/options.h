/* What a query is to show of the selected samples. */
#pragma once

#include "xperf/analyze/names/symbolizer.h"
#include "xperf/analyze/query/dimension.h"
#include "xperf/analyze/query/states.h"

enum view {
	VIEW_IMAGES, /* applications, whose parts are images */
	VIEW_SYMBOLS, /* functions */
	VIEW_ADDRESSES, /* functions, whose parts are addresses */
	VIEW_CALLS, /* functions, with callers, and callees as parts */
	VIEW_TREE, /* each application, followed by its calls depth first */
};

enum sort_key {
	SORT_SAMPLE,
	SORT_IMAGE,
	SORT_APPLICATION,
	SORT_SYMBOL,
	SORT_SOURCE,
	SORT_VADDR,
	SORT_KEY_COUNT
};

/* What to add up instead of keeping apart. */
enum {
	MERGE_CPUS = 1 << 0,
	MERGE_THREADS = 1 << 1,
	MERGE_PROCESSES = 1 << 2,
	MERGE_APPLICATIONS = 1 << 3,
	MERGE_UNIT_MASKS = 1 << 4,
};

/* Where another tool's reports differ from ours. All false is xperf's own way. */
struct conventions {
	bool sorts_by_first_column; /* and not by the sum of threads or CPUs */
	bool ranks_calls_by_self; /* the call graph's threshold and ties ignore inclusive figures */
	bool calls_share_a_total; /* callers add up to 100%, as do callees; small ones are hidden */
	bool allows_flat_call_graph; /* with no stacks, it shows each function alone */
	bool refuses_two_axes; /* and does not add one of them up */
	bool path_for_unnamed; /* as in struct naming */
	bool only_cpp_and_rust; /* likewise */
	bool omits_inlining_hints;
	bool marker_is_image; /* a frame such as [truncated] fills the image's field too */
	bool omits_namesake_note;
	bool always_shows_unit_mask;
	bool titles_by_name_and_count; /* of events, and not by their labels */
	bool omits_event_titles; /* above the figures of functions and source lines */
	bool notes_skipped_functions; /* in an annotation */
	bool omits_skid_note_for_files;
	bool omits_recorded_metrics;
};

struct query_options {
	const struct dimension *by; /* to break the view down by, or NULL */
	enum view view;
	struct state_filter states;
	bool spread; /* of threads or processes, in place of a section for each */
	bool charges_waiters; /* a wait counts in the function that waits, and not in its mark */
	bool inclusive; /* give, and sort by, the samples in and below each function */
	bool inlines; /* inlined functions are frames */
	bool sources;
	bool vaddrs;
	bool accumulated;
	bool global_percent; /* parts are shares of the column, not of their row */
	bool full_paths;
	bool says_kernel; /* as in struct naming */
	bool reverse;
	unsigned merge;
	enum demangle_mode demangle;
	enum sort_key sort[SORT_KEY_COUNT]; /* ties fall to every key in the order of the enum */
	size_t sort_count;
	double threshold; /* percent */
	const enum detail *details; /* for each image, or NULL; see query_common_detail() */
	struct conventions conventions;
};

static inline bool query_needs_stacks(const struct query_options *options)
{
	return options->inclusive || options->view == VIEW_CALLS || options->view == VIEW_TREE;
}

static inline enum group_layout query_layout(const struct query_options *options)
{
	return options->spread ? LAYOUT_SPREAD : dimension_layout(options->by);
}

static inline bool query_sorts_by(const struct query_options *options, enum sort_key key)
{
	for (size_t i = 0; i < options->sort_count; i++)
		if (options->sort[i] == key)
			return true;
	return false;
}
