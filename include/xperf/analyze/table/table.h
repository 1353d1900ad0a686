/* The finished figures of a report. Names are as the profiled program gave them, so they are not
 * safe to print. */
#pragma once

#include "xperf/analyze/query/dimension.h"
#include "xperf/analyze/query/picks.h"

struct table_event {
	const struct profile_event *event;
	const char *label;
	uint64_t period; /* 0 if it is not known */
	bool period_is_mean;
};

struct column {
	struct table_event event;
	uint32_t id; /* on the axis; NO_INDEX for all the others */
	uint32_t recording; /* as in struct dimension_value */
	struct figure total;
	bool adds_masks; /* of several events, for MERGE_UNIT_MASKS */
	/* On a hybrid CPU, an event's sum over the types of core is followed by a part for each. So
	 * their samples are in two columns, and have a pick for each. */
	bool is_sum;
	bool is_part;
};

enum row_kind {
	ROW_PLAIN,
	ROW_APPLICATION, /* also as the caller of a stack's outermost function */
	ROW_SELF, /* among callees: the function's own samples */
	ROW_PRUNED, /* in the tree: the callees that are each under the threshold */
	ROW_GROUP, /* one value of a dimension, such as a thread; `symbol` is its unique name */
};

/* Indexes into the query's tables, or NO_INDEX. */
struct row_key {
	uint32_t application;
	uint32_t image;
	uint32_t symbol;
	uint32_t frame;
};

struct row_list {
	struct row **items;
	size_t count;
	size_t capacity;
};

/* Of a function's weight, inclusive if the view is. A group that never ran it counts as zero. */
struct spread {
	uint64_t least;
	uint64_t mean;
	uint64_t greatest;
	uint64_t greatest_id;
};

struct group_share {
	uint64_t id;
	size_t column;
	struct figure self;
	struct figure inclusive;
	const struct context *group; /* its first, since two recordings may have the same id */
};

/* How a function's cost is divided among the groups. */
struct division {
	struct spread *spreads; /* one for each column */
	VECTOR(struct group_share) shares; /* those with samples, by id */
};

/* A row's place in the tree. */
struct branch {
	uint32_t depth;
	uint32_t pruned; /* how many callees a ROW_PRUNED stands for */
	bool is_first; /* among its siblings */
	bool is_last;
	bool is_recursive; /* its calls to itself are folded into it */
};

enum change_kind {
	CHANGE_RELATIVE,
	CHANGE_NEW,
	CHANGE_GONE
};

struct change {
	enum change_kind kind;
	double percent; /* by how much of itself the function's share grew */
	struct figure before;
};

/* A name that does not apply is "". */
struct row {
	struct row_key key;
	enum row_kind kind;
	uint32_t slot; /* its entry in one of the table's side columns, if it has one */
	const char *application;
	const char *image;
	const char *symbol;
	const char *source_file;
	uint32_t source_line;
	uint64_t vaddr;
	bool is_foreign; /* the image is not the application */
	bool is_inlined;
	struct row_list parts;
	struct row_list callers;

	/* One for each column. Those of a caller or callee count the samples with that call. */
	struct figure *self;
	struct figure *inclusive;
	struct figure *accumulated;
};

/* All zero is empty. */
struct table {
	const struct query_options *options;
	const struct recording *recording; /* the first */
	const struct dimension *axis; /* what the columns stand for */
	VECTOR(struct table_event) events;
	VECTOR(struct column) columns;
	struct row_list rows;
	size_t group_count; /* that the spreads are taken over */
	bool is_differential;
	bool is_partial; /* as in the summary */
	const struct ratios *ratios; /* the metrics to show, if the caller lends it any */

	/* Side columns: what only some views know of a row. Index them by its `slot`. */
	VECTOR(struct dimension_value) groups; /* for a ROW_GROUP; its details follow it */
	VECTOR(struct branch) branches; /* for the other rows of VIEW_TREE */
	VECTOR(struct division) divisions; /* with LAYOUT_SPREAD */
	VECTOR(struct change *) changes; /* if it is differential; one for each column */

	struct row_list storage;
	struct string_pool labels;
	struct query *query;
	struct picks picks;
};

/* In VIEW_CALLS: whether the function recurses, so that a sample is under several of its callers.
 */
bool row_calls_overlap(const struct row *function, size_t column);

/* If nothing is selected, the error says what the profile does hold. Clear the table either way. */
struct error *query_table(struct analysis *analysis, const struct selection *selection,
			  const struct query_options *options, struct table *table);
/* Its first half, for a caller that lays out the rows itself: gives the picks, with a column for
 * each event. */
struct error *table_begin(struct analysis *analysis, const struct selection *selection,
			  const struct query_options *options, struct table *table);
void table_clear(struct table *table);
