/* Keeps what is slow to read and holds until the next boot, where only this user can see it:
 * in $XPERF_CACHE_DIR, else in $XDG_RUNTIME_DIR/xperf, else in /tmp/xperf-UID. There is one file
 * for each name. Any of this may fail, in silence, and a reader must check what it gets. */
#pragma once

#include "xperf/base/buffer.h"

/* A descriptor that the caller closes, or -1. */
int cache_open(const char *name);
/* Replaces the entry at once, for those who open it from then on. */
void cache_store(const char *name, const struct buffer *contents);

/* False if the user has set $XPERF_CACHE_DIR to nothing. */
bool cache_is_wanted(void);
/* The path of a private directory for what is large and should outlast a boot: `name` in
 * $XPERF_CACHE_DIR, else in $XDG_CACHE_HOME/xperf, else in ~/.cache/xperf, else beside the entries
 * above. NULL if there is none; otherwise the caller frees it. */
char *cache_lasting_directory(const char *name, bool create);
