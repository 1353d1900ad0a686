/* Puts counts in the order in which they are stored. */
#pragma once

#include "xperf/profile/model/profile.h"

struct count_list {
	struct count *items;
	size_t count;
	size_t capacity;
};

static inline void count_list_clear(struct count_list *counts)
{
	vector_clear(counts);
}

/* Moves the profile's counts to the end of the list. */
void count_list_take(struct count_list *counts, struct profile *profile);

/* Gives each count its run's present slices, sorts them by context, callers, image, offset and
 * slice, and adds up those that are alike. They refer to the tables of `profile`. */
void count_list_combine(struct count_list *counts, const struct profile *profile);
