/* Asks the analysis for what the panes show, once each, and keeps the answers for as long as the
 * user's choice of samples stays the same. */
#pragma once

#include "outline.h"
#include "xperf/analyze/annotate/annotation.h"
#include "xperf/analyze/table/breakdown.h"
#include "xperf/base/string_pool.h"
#include "xperf/present/tui/browser.h"

#define FOCUS_LIMIT 8

/* The user's choice, within what the command line selected. Its texts are borrowed, and NULL means
 * any. */
struct scope {
	unsigned number; /* tells it from the others that the user has made */
	const char *event; /* NULL: the first that has samples */
	const char *program;
	const char *thread;
	uint32_t tid; /* of that thread, or NO_INDEX */
	const char *state; /* `states`, in words */
	struct state_filter states;
	struct time_range time;
	bool has_typed_focus; /* that of the command line */
	struct function_id focus[FOCUS_LIMIT];
	size_t focus_count;
	bool inlines;
};

/* A selection and options, with the lists that they point to. */
struct question {
	struct scope scope;
	struct selection selection;
	struct query_options options;
	struct string_list patterns;
	uint64_t tid;
};

enum result_kind {
	RESULT_FUNCTIONS, /* with inclusive figures, if there are stacks */
	RESULT_CALLS,
	RESULT_TOP_DOWN,
	RESULT_BOTTOM_UP,
	RESULT_KINDS
};

struct result {
	bool is_known;
	struct error *err; /* then nothing else is set */
	struct question question;
	struct table table;
	size_t column;
	struct outline outline; /* of a tree */
	int order; /* for the pane that sorts the rows; 0 as they came */
};

struct code_result {
	bool is_known;
	uint64_t function_key;
	bool wants_assembly;
	struct error *err;
	struct question question;
	struct function_id function;
	struct annotation_options options;
	struct annotation annotation;
	const struct listing *listing;
	size_t column;
};

/* All zero but for `input` is empty. */
struct results {
	const struct browser_input *input;
	struct analysis *analysis; /* NULL while there is nothing to show */
	struct scope scope;
	char *first_event;
	struct result tables[RESULT_KINDS];
	struct code_result code;
};

void results_clear(struct results *results); /* forgets the answers */
void results_choose(struct results *results, const struct scope *scope);

struct result *results_table(struct results *results, enum result_kind kind);
/* The function's lines, or its instructions if they are wanted or are all that there is. It lasts
 * until another is asked for. The function's texts must last as long. */
const struct code_result *results_code(struct results *results, const struct function_id *function,
				       bool wants_assembly);
bool results_has_code(const struct results *results, const struct function_id *function,
		      bool wants_assembly);

/* What there is to choose from in a dimension or, with NULL, in time, whatever is chosen there now.
 */
struct error *results_choices(struct results *results, const struct dimension *dimension,
			      struct breakdown *breakdown);

/* NULL if the table has no such function. */
const struct row *result_find(const struct result *result, const struct function_id *function);

static inline const struct profile_event *result_event(const struct result *result)
{
	return result->table.columns.items[result->column].event.event;
}
