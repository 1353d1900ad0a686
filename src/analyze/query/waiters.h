/* Finds the function that a wait is to be blamed on. */
#pragma once

#include "xperf/profile/model/profile.h"

/* A count of time off the CPU ends in a mark, such as [blocked: lock]. This gives the same count
 * with its stack ending in the function that asked to wait. Other counts stay as they are. */
struct count count_at_waiter(struct profile *profile, const struct count *count);
