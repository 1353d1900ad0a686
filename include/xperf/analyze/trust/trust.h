/* How far a profile can be trusted. */
#pragma once

#include "xperf/analyze/trust/summary.h"

/* Adds a line for each reason to doubt the profile, with its figures and its remedy. Call it
 * after the query, which may find names that the profile lacks. */
void trust_notes(struct profile *profile, struct string_list *notes);
/* The same, for a caller that has the summary already. */
void trust_notes_from(struct profile *profile, const struct summary *summary,
		      struct string_list *notes);

/* Adds each fallback that a recorder announced, once. */
void recorder_notes(const struct description *description, struct string_list *notes);
