/* Joins profiles from any hosts. Images with one build id become one, under the first of their
 * paths in sorted order; recordings and runs are kept apart. */
#pragma once

#include "xperf/profile/model/profile.h"

struct merger;

NEVER_NULL struct merger *merger_new(void);
void merger_free(struct merger *merger); /* accepts NULL */
DEFINE_OWNED(merger)

/* Takes time in proportion to `part` alone. `name` is what to call it in an error, after which
 * the merger is of no more use. */
struct error *merger_add(struct merger *merger, const struct profile *part, const char *name);

/* The result, which the merger owns. Nothing may be added to either afterwards. */
struct profile *merger_finish(struct merger *merger);
