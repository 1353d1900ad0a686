/* Resource limits. */
#pragma once

#include <sys/resource.h>

#include "xperf/base/macros.h"

/* Raises the soft limit to the hard one, and both to `needed` if that is more and we may.
 * Returns the soft limit now in force. */
uint64_t limit_raise(int resource, uint64_t needed);
