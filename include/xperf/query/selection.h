/* Which samples a report is about: OProfile's profile specification. */
#pragma once

#include "xperf/base/string_list.h"
#include "xperf/base/vector.h"

struct number_list {
	uint64_t *items;
	size_t count;
	size_t capacity;
};

/* An empty list admits everything. A sample must be admitted by every list. All zero is empty. */
struct selection {
	struct string_list sessions; /* for the caller, who reads them */
	struct string_list excluded_sessions;
	struct string_list events;
	struct number_list periods;
	struct number_list unit_masks;
	struct number_list cpus;
	struct number_list pids;
	struct number_list tids;
	struct string_list files; /* as the application or as the sampled image */
	struct string_list applications;
	struct string_list images;
	struct string_list excluded_files;
	struct string_list symbols;
	struct string_list excluded_symbols;
	bool own_image_only;
};

/* Takes a word such as "event:cycles,page-faults" or "./app". */
struct error *selection_add_word(struct selection *selection, const char *word);
/* Takes a comma list for `symbols` or `excluded_symbols`. */
void selection_add_symbols(struct string_list *symbols, const char *text);
void selection_clear(struct selection *selection);
