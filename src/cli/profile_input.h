/* What the commands that read profiles share: choosing sessions, loading them, and where the output
 * goes. */
#pragma once

#include <stdio.h>

#include "command.h"
#include "xperf/query/query.h"
#include "xperf/session/reader.h"

/* All zero is empty. */
struct profile_input {
	const char *session_dir; /* NULL for the default */
	struct selection selection;
	struct string_list directories; /* among the operands */
	struct string_list paths; /* of the sessions that were loaded */
	struct profile *profile;
};

/* If the word names a directory, takes it as the path of a session. */
bool profile_input_add_directory(struct profile_input *input, const char *word);
/* Takes the operands as such directories, or else as a profile specification. */
struct error *profile_input_select(struct profile_input *input, const struct arguments *arguments);
struct error *profile_input_load(struct profile_input *input, enum session_detail detail);
void profile_input_clear(struct profile_input *input);

/* The options that decide what code is called. */
struct naming_flags {
	const char *demangle;
	int inlines;
	int full_paths;
	const char *root;
	struct string_list image_paths;
};

enum {
	NAMING_TABLE_SIZE = 6
};

/* Fills a popt table, for a command's own to include. */
void naming_flags_table(struct naming_flags *flags, struct poptOption table[NAMING_TABLE_SIZE]);
struct error *naming_flags_apply(const struct naming_flags *flags, struct query_options *options);
void naming_flags_clear(struct naming_flags *flags);

/* Stdout if `path` is NULL or "-". */
struct error *output_open(const char *path, FILE **out);
