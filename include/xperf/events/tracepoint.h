/* The kernel's tracepoints, as tracefs describes them. */
#pragma once

#include "xperf/base/string_list.h"

/* For a `name` such as "sched:sched_waking", gives the config that opens it, and where `field`
 * lies in a sample's raw data. False if either is missing, or this user cannot read tracefs. */
bool tracepoint_field(const char *name, const char *field, uint64_t *id, size_t *offset);
