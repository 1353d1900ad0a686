/* What the commands that read profiles share: choosing sessions, and loading them. */
#pragma once

#include "query_flags.h"
#include "xperf/oprofile/session_search.h"

/* All zero is empty. */
struct profile_input {
	const char *session_dir; /* NULL for the default */
	bool as_oprofile; /* take OProfile's default directory, and say which it is */
	const char *using_ending; /* of that line; NULL for "samples directory." */
	enum frame_view frames;
	bool is_quiet; /* leave that line out */
	struct selection selection;
	struct string_list directories; /* among the operands */
	struct found_sessions sessions;
	struct profile *profile;
	char *found_dir; /* `session_dir`, where it had to be worked out */
};

/* If the word names a directory, takes it as the path of a session or, like archive:DIR, as an
 * archive. */
bool profile_input_add_directory(struct profile_input *input, const char *word);
/* If the word is the name of a session, takes it. To OProfile's tools a bare word never is. */
bool profile_input_add_name(struct profile_input *input, const char *word);
/* Takes the word as either of those, or else as part of a profile specification. */
struct error *profile_input_add_word(struct profile_input *input, const char *word);
/* The same for every operand. Sets `as_oprofile`. */
struct error *profile_input_select(struct profile_input *input, const struct arguments *arguments);
/* Fills `sessions`; profile_input_load() does so itself. */
struct error *profile_input_locate(struct profile_input *input);
struct error *profile_input_load(struct profile_input *input, enum session_detail detail);
/* The same with SESSION_LEAVES, but with stacks if there are waits, whose leaves are only marks. */
struct error *profile_input_load_waits(struct profile_input *input);
/* As found_sessions_read_one(), with the note on stderr. */
struct error *profile_input_read(const struct profile_input *input, const char *path,
				 enum session_detail detail, struct profile *profile);
/* Opens an analysis of the loaded profile. Its archive, if it has one, replaces that of `search`.
 */
NEVER_NULL struct analysis *profile_input_analysis(const struct profile_input *input,
						   const struct file_search *search,
						   struct string_list *notes);
void profile_input_clear(struct profile_input *input);

bool holds_sessions(const char *directory);
