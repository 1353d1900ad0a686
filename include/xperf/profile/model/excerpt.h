/* A second profile, which holds chosen counts of one that is still being recorded. It changes only
 * when it is told to, so it can be analysed meanwhile. Each stack is copied once, when a count
 * first needs it. */
#pragma once

#include "xperf/profile/model/profile.h"

struct excerpt;

NEVER_NULL struct excerpt *excerpt_new(void);
void excerpt_free(struct excerpt *excerpt); /* accepts NULL */
DEFINE_OWNED(excerpt)

/* The excerpt's own. Readers may add to it, and rewrite its counts. */
struct profile *excerpt_profile(struct excerpt *excerpt);

/* Empties the counts, and catches up with the description and the names. The source must always be
 * the same one, with nothing in it sorted or cleared but its counts. */
void excerpt_begin(struct excerpt *excerpt, const struct profile *source);
/* Takes counts that refer to the source's tables. */
void excerpt_add(struct excerpt *excerpt, const struct profile *source, const struct count *counts,
		 size_t count);
/* Copies all the tasks and their times. Call it once at most. */
void excerpt_add_tasks(struct excerpt *excerpt, const struct profile *source);
