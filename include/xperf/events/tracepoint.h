/* The kernel's tracepoints, as tracefs describes them. A name is GROUP:NAME. */
#pragma once

#include "xperf/base/string_list.h"

/* For a `name` such as "sched:sched_waking", gives the config that opens it, and where `field`
 * lies in a sample's raw data. False if either is missing, or this user cannot read tracefs. */
bool tracepoint_field(const char *name, const char *field, uint64_t *id, size_t *offset);

bool tracepoint_is_system_call(const char *name);
/* Whether it still fires when the event leaves out the kernel. The others open and stay at 0. */
bool tracepoint_fires_in_user_mode(const char *name);
