/* Resource limits, on any kernel: glibc's own functions need prlimit64, from Linux 2.6.36.
 * All are async-signal-safe. */
#pragma once

#include <sys/resource.h>

#include "xperf/base/macros.h"

bool limit_get(int resource, struct rlimit *limit);
bool limit_set(int resource, const struct rlimit *limit);

/* Raises the soft limit to the hard one, and both to `needed` if that is more and we may.
 * Returns the soft limit now in force. */
uint64_t limit_raise(int resource, uint64_t needed);
