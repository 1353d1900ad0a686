/* From a profile to finished figures. A result borrows from the profile, the selection and the
 * options. Its names are as the profiled program gave them, so they are not safe to print. */
#pragma once

#include "xperf/analyze/names/file_search.h"
#include "xperf/analyze/query/selection.h"
#include "xperf/analyze/trust/summary.h"
#include "xperf/base/buffer.h"
#include "xperf/binary/demangle.h"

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

enum grouping {
	BY_NOTHING,
	BY_THREAD, /* the rows are threads, whose parts are the rows of the view */
	BY_RANK, /* functions, each with its spread over the ranks of a parallel job */
	/* For XML. The rows are applications, or processes and their threads; below those come
	 * images, then functions. Each pair of an event and a CPU has a column. */
	BY_OWNER,
};

/* How finely the code of an image is told apart. */
enum detail {
	DETAIL_AS_ASKED,
	DETAIL_FUNCTIONS, /* no inlined ones */
	DETAIL_IMAGE, /* all of it is one row */
};

struct query_options {
	enum view view;
	enum grouping by;
	bool as_oprofile; /* follow its order, thresholds, titles and refusals where ours differ */
	bool inclusive; /* give, and sort by, the samples in and below each function */
	bool inlines; /* inlined functions are frames */
	bool sources;
	bool vaddrs;
	bool accumulated;
	bool global_percent; /* parts are shares of the column, not of their row */
	bool full_paths;
	bool reverse;
	unsigned merge;
	enum demangle_mode demangle;
	enum sort_key sort[SORT_KEY_COUNT]; /* ties fall to every key in the order of the enum */
	size_t sort_count;
	double threshold; /* percent */
	struct file_search search;
	const enum detail *details; /* for each image, or NULL; see query_common_detail() */
};

void query_options_clear(struct query_options *options);
bool query_needs_stacks(const struct query_options *options);
bool query_sorts_by(const struct query_options *options, enum sort_key key);

/* What the columns stand for. */
enum axis {
	AXIS_EVENT,
	AXIS_THREAD,
	AXIS_PROCESS,
	AXIS_CPU
};

#define COLUMN_LIMIT 64 /* threads or CPUs; the less busy ones share one more */

struct figure {
	uint64_t samples;
	uint64_t weight;
	double percent;
};

struct table_event {
	const struct profile_event *event;
	const char *label;
	uint64_t period; /* 0 if it is not known */
	bool period_is_mean;
};

struct column {
	struct table_event event;
	uint32_t id; /* of the thread, process or CPU; NO_INDEX for all the others */
	uint32_t recording; /* from 1, if tasks of several recordings had that id; else 0 */
	struct figure total;
};

enum row_kind {
	ROW_PLAIN,
	ROW_APPLICATION, /* also as the caller of a stack's outermost function */
	ROW_SELF, /* among callees: the function's own samples */
	ROW_PRUNED, /* in the tree: `pruned` callees, each under the threshold */
	ROW_THREAD,
	ROW_PROCESS,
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

/* Of a function's weight, inclusive if the view is. A rank that never ran it counts as zero. */
struct spread {
	uint64_t least;
	uint64_t mean;
	uint64_t greatest;
	uint64_t greatest_rank;
};

struct rank_share {
	uint64_t rank;
	size_t column;
	struct figure self;
	struct figure inclusive;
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
	const char *application;
	const char *image;
	const char *symbol;
	const char *thread; /* unique in the table */
	uint32_t task_id; /* of a thread or process; NO_INDEX if it was not kept */
	uint32_t recording; /* as in a column */
	const char *source_file;
	uint32_t source_line;
	uint64_t vaddr;
	bool is_foreign; /* the image is not the application */
	bool is_inlined;
	bool is_recursive; /* in the tree: its calls to itself are folded into it */
	uint32_t pruned;
	uint32_t depth;
	bool is_first; /* among its siblings in the tree */
	bool is_last;
	struct row_list parts;
	struct row_list callers;

	/* One for each column. Those of a caller or callee count the samples with that call. */
	struct figure *self;
	struct figure *inclusive;
	struct figure *accumulated;
	struct spread *spreads; /* only BY_RANK */
	struct change *changes; /* only in a differential table */

	VECTOR(struct rank_share) rank_shares; /* those with samples, by rank */
};

/* All zero is empty. */
struct table {
	const struct query_options *options;
	const struct recording *recording; /* the first */
	enum axis axis;
	VECTOR(struct table_event) events;
	VECTOR(struct column) columns;
	struct row_list rows;
	size_t rank_count; /* only BY_RANK */
	bool is_differential;
	bool is_partial; /* as in the summary */

	struct row_list storage;
	struct string_pool labels;
	struct query *query;
};

/* If nothing is selected, the error says what the profile does hold. */
struct error *query_table(struct profile *profile, const struct selection *selection,
			  const struct query_options *options, struct table *table,
			  struct string_list *notes);
/* That of the whole profile. It is there even if query_table() has failed. */
const struct summary *table_summary(const struct table *table);
void table_clear(struct table *table);

/* Appends the machine code of a row's function. False if its file is not at hand. */
bool table_function_code(const struct table *table, const struct row *row, struct buffer *code);

/* Gives each function of `newer` its change since `older`, adds those that are gone, and keeps
 * those whose share changed by `threshold` percent of itself. Both are plain VIEW_SYMBOLS tables
 * with no threshold; `newer` then borrows from `older`. */
struct error *table_compare(const struct table *older, struct table *newer, double threshold);

/* The step from its caller's stack to a longer one; depth 0 is an application. */
struct stack_step {
	uint32_t depth;
	uint32_t name;
	uint64_t value; /* of the samples with just this stack */
};

struct stack_name {
	const char *text;
	bool is_kernel;
};

/* Every distinct stack of names, depth first and sorted. All zero is empty. */
struct stack_listing {
	VECTOR(struct stack_step) steps;
	VECTOR(struct stack_name) names;
	struct query *query;
};

/* For the first selected event that has samples. Values are samples if all had one period, else
 * weights. Uses only the options that choose names. */
struct error *query_stacks(struct profile *profile, const struct selection *selection,
			   const struct query_options *options, struct stack_listing *listing,
			   struct string_list *notes);
void stack_listing_clear(struct stack_listing *listing);
