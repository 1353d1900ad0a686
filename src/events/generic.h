/* The events that the kernel names itself, under the names that perf's users know. */
#pragma once

#include "encoding.h"
#include "xperf/events/listing.h"

/* False if `name` is none of them. */
bool generic_encode(const char *name, struct encoding *encoding);
void generic_list(struct event_listing *listing);

/* What an Arm PMU calls this generic event in sysfs, or NULL. */
const char *generic_arm_name(const struct encoding *encoding);
