/* Finding and reading stored sessions, finished or not. Nothing here writes. */
#pragma once

#include "xperf/profile/model/profile.h"

#define SESSION_FORMAT_VERSION 2
#define DEFAULT_SESSION_DIR "oprofile_data"

/* Adds the names of the sessions under `session_dir`/samples, sorted. */
void session_list(const char *session_dir, struct string_list *names);

/* The path of a session, which the caller frees. A name that starts with '.' or '/' is a path
 * already: to a session, or to a session directory, whose "current" is meant. For a session that
 * does not exist, the error says which do. `session_dir` is NULL for the default. */
struct error *session_locate(const char *session_dir, const char *name, char **path);

/* About how much memory reading all of it takes; 0 if that cannot be told. */
uint64_t session_memory_bytes(const char *path);

enum session_detail {
	SESSION_TOTALS, /* quickest: as the next, and every count is in the first slice */
	SESSION_LEAVES, /* quicker: every count's callers are STACK_ROOT */
	SESSION_STACKS,
};

/* Adds a session to the profile, so several add up. Damage that leaves the rest readable is no
 * failure: it is named in profile->damage. */
struct error *session_read(const char *path, enum session_detail detail, struct profile *profile);
