/* What recording takes over from operf: its defaults, its checks and its exit codes. */
#pragma once

#include "xperf/base/string_list.h"

#define OPERF_DEFAULT_COUNT 100000
/* How many times an event's minimum count is advised when stacks are recorded. */
#define OPERF_CALLGRAPH_FACTOR 15

enum {
	OPERF_NOT_RECORDED = 2,
	OPERF_NOT_SAVED = 4,
};

struct error *operf_add_default_event(bool with_stacks, struct string_list *texts);

/* One that is given must exist. NULL is the default. */
struct error *operf_check_directory(const char *session_dir);

/* A session that OProfile wrote is never changed. */
struct error *operf_check_append(const char *session_dir);

/* Gives the file's absolute path, which the caller frees; or NULL and a note, if it cannot serve
 * for the running kernel. */
struct error *operf_check_vmlinux(const char *path, char **absolute, struct string_list *notes);

void operf_announce_start(bool needs_stopping);
/* These two give the exit code: of a recording that could not begin, and of one that is over. */
int operf_failure_code(const struct error *err);
int operf_finish(bool was_saved, bool announce);
