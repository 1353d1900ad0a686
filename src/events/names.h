/* Comparing the names of events and masks, which is never case-sensitive. */
#pragma once

#include "xperf/base/string_list.h"

bool name_is(const char *name, const char *other);
bool name_in_list(const char *name, const char *comma_list);
/* The list's own spelling of `name`, or NULL. */
const char *name_among(const char *name, const struct string_list *names);

/* Adds the names of a comma list, which may be empty. */
void names_add(struct string_list *names, const char *comma_list);

/* "did you mean A or B?", or NULL if no candidate is near. The caller frees it. */
char *names_suggest(const char *typed, const struct string_list *candidates);
