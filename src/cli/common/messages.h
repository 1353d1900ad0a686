/* What a command says to its user. */
#pragma once

#include <stdio.h>

#include "xperf/base/string_list.h"

struct command;

/* main() calls this first, with the OProfile name that the process was run by, or NULL. */
void oprofile_tool_set(const char *name);
const char *oprofile_tool(void);

/* These write to stderr, with untrusted text made harmless, behind the name that we were run by. */
void print_note(const char *format, ...) PRINTF_LIKE(1, 2);
void print_notes(struct string_list *notes); /* and empties the list */
/* Both free the error and return the exit status. */
int fail(struct error *err, int status);
int fail_usage(const struct command *command, struct error *err);

/* "xperf WORDS", with --session-dir if that is needed. The caller frees it. */
NEVER_NULL char *suggest_command(const char *words, const char *session_dir);

/* What operf and ocount say on stdout once they have attached. */
void print_stop_hint(const char *activity);

/* Flushes and, unless it is stdout, closes. Returns the exit status. */
int finish_output(FILE *out, const char *name);
