/* How far a profile can be trusted. */
#pragma once

#include "xperf/query/summary.h"

/* Adds a line for each reason to doubt the profile, with its figures and its remedy. */
void trust_notes(struct profile *profile, struct string_list *notes);

/* Adds each fallback that a recorder announced, once. */
void recorder_notes(const struct description *description, struct string_list *notes);
