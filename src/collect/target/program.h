/* From a command's name to a file to execute, as a shell would find it, and why that failed. */
#pragma once

#include "xperf/base/error.h"

/* NULL if PATH has no file of that name. The caller frees it. */
char *program_find(const char *name);

/* Whether a file that the kernel will not execute may be given to the shell. */
bool program_is_text(const char *path);

/* Whether running it changes our identity or capabilities. */
bool program_gains_privileges(const char *path);

/* `path` is what program_find() gave. */
NEVER_NULL struct error *program_explain(int errnum, const char *name, const char *path);
