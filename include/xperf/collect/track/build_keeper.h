/* Has the user's own binaries kept (see kept_builds.h) at no cost to the recording. While that
 * runs, it only holds their files open; a process of its own copies them afterwards. Not
 * thread-safe. */
#pragma once

#include "xperf/collect/track/images.h"

struct build_keeper;

NEVER_NULL struct build_keeper *build_keeper_new(void);
void build_keeper_free(struct build_keeper *keeper); /* accepts NULL */

/* The image has come into the profile. Accepts a NULL keeper. */
void build_keeper_offer(struct build_keeper *keeper, struct code_image *image);
/* Starts to copy the builds that are new. It waits briefly for small ones, so that a script can
 * edit and rebuild at once. Accepts NULL. */
void build_keeper_store(struct build_keeper *keeper);
