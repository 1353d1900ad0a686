/* Finds and reads the sessions that the words session: and session-exclude: mean, whether xperf
 * or OProfile recorded them. A recorder may rename or remove them meanwhile. */
#pragma once

#include "xperf/profile/store/reader.h"

struct session_search {
	const char *directory; /* NULL for the default */
	const struct string_list *names; /* names, patterns or paths; none means "current" */
	const struct string_list *excluded;
	struct string_list *notes;
};

/* All zero is empty. */
struct found_sessions {
	struct string_list chosen; /* the paths of the sessions and jobs */
	struct string_list paths; /* the same, with the sessions of its ranks in place of a job */
	struct string_list matched; /* those of `chosen` that only a pattern asked for */
};

void found_sessions_clear(struct found_sessions *found);

/* Finding none, because all are excluded, is no failure. */
struct error *session_search_find(const struct session_search *search,
				  struct found_sessions *found);
/* Adds all that were found to the profile. If they have all vanished, it searches again. */
struct error *session_search_read(const struct session_search *search, struct found_sessions *found,
				  enum session_detail detail, struct profile *profile);
/* Reads one of `paths`. One that a pattern matched, and that has been removed since, adds nothing
 * but a note. */
struct error *found_sessions_read_one(const struct found_sessions *found, const char *path,
				      enum session_detail detail, struct profile *profile,
				      struct string_list *notes);

static inline bool session_name_is_path(const char *name)
{
	return *name == '.' || *name == '/';
}
