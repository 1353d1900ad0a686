/* Finding tracepoints in tracefs. Errors do not name the event; the caller does. */
#pragma once

#include "xperf/base/error.h"
#include "xperf/base/string_list.h"

/* Adds every tracepoint as GROUP:NAME, or those of one `group`, in any case, unless it is NULL. */
struct error *tracefs_list(const char *group, struct string_list *names);

/* For a name as tracefs_list() spells it. */
struct error *tracefs_id(const char *name, uint64_t *id);
/* The layout of its raw data, or NULL. The caller frees it. */
char *tracefs_format(const char *name);
