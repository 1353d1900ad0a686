/* What the commands that read profiles share: choosing sessions, loading them, and where the output
 * goes. */
#pragma once

#include <stdio.h>

#include "query_flags.h"
#include "xperf/session/reader.h"

/* All zero is empty. */
struct profile_input {
	const char *session_dir; /* NULL for the default */
	bool as_oprofile; /* take OProfile's default directory, and say which it is */
	const char *using_ending; /* of that line; NULL for "samples directory." */
	struct selection selection;
	struct string_list directories; /* among the operands */
	struct string_list paths; /* of the sessions that were loaded */
	struct profile *profile;
	char *found_dir; /* `session_dir`, where it had to be worked out */
};

/* If the word names a directory, takes it as the path of a session. */
bool profile_input_add_directory(struct profile_input *input, const char *word);
/* Takes the operands as such directories, or else as a profile specification. Sets `as_oprofile`.
 */
struct error *profile_input_select(struct profile_input *input, const struct arguments *arguments);
struct error *profile_input_load(struct profile_input *input, enum session_detail detail);
void profile_input_clear(struct profile_input *input);

/* Stdout if `path` is NULL or "-". */
struct error *output_open(const char *path, FILE **out);
