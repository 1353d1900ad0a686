/* Which samples a report is about: OProfile's profile specification. */
#pragma once

#include "xperf/analyze/names/symbolizer.h"
#include "xperf/analyze/query/dimension.h"
#include "xperf/base/string_list.h"
#include "xperf/base/vector.h"

struct number_list {
	uint64_t *items;
	size_t count;
	size_t capacity;
};

/* An empty list admits every number. */
static inline bool number_list_admits(const struct number_list *numbers, uint64_t value)
{
	vector_for_each(number, numbers)
		if (*number == value)
			return true;
	return !numbers->count;
}

/* Since the start of each run. */
struct time_range {
	uint64_t from_ns;
	uint64_t to_ns; /* UINT64_MAX: the end */
	bool is_set;
};

/* What TAG:VALUE asks of one dimension. */
struct wanted_values {
	struct number_list ids;
	struct string_list texts; /* patterns */
};

/* An empty list admits everything. A sample must be admitted by every list. All zero is empty. */
struct selection {
	struct string_list sessions; /* for the caller, who reads them */
	struct string_list excluded_sessions;
	char *archive; /* the directory that has the sessions and their files; may be NULL */
	struct string_list events;
	struct number_list periods;
	struct number_list unit_masks;
	struct wanted_values wanted[DIMENSION_LIMIT]; /* for each row of the table */
	struct string_list files; /* as the application or as the sampled image */
	struct string_list applications;
	struct string_list images;
	struct string_list excluded_files;
	struct string_list typed_paths; /* those of the four lists above, as the user gave them */
	struct string_list symbols;
	struct string_list excluded_symbols;
	struct string_list focus; /* comma lists of functions; a stack needs one from each */
	bool from_leaves; /* a tree reads each stack from where it was sampled up to its callers */
	bool own_image_only;
	struct time_range time;

	/* For a caller that has its functions from another query's rows. Both are borrowed. */
	const struct function_id *function; /* stands in place of `symbols`; may be NULL */
	const struct function_id *focused_functions; /* a stack needs each of them too */
	size_t focused_count;
};

/* Takes a word such as "event:cycles,page-faults" or "./app". */
struct error *selection_add_word(struct selection *selection, const char *word);
/* Takes the value of --time, such as "2:3.5", "500ms:" or ":1m". NULL changes nothing. */
struct error *selection_set_time(struct selection *selection, const char *text);
/* Takes a comma list for `symbols` or `excluded_symbols`. */
void selection_add_symbols(struct string_list *symbols, const char *text);
/* Adds only the names in such a list. */
void selection_split_symbols(const char *text, struct string_list *names);
/* Adds each thing that the path may mean. Its file may be gone, or it may be a pattern. */
void selection_add_path(struct string_list *paths, const char *path);
void selection_clear(struct selection *selection);
