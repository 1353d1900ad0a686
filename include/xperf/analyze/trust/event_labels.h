/* Which events add up, and what to call those that do not. */
#pragma once

#include "xperf/analyze/trust/summary.h"

/* Sets each event's `group` and `label`. */
void event_labels_assign(const struct profile *profile, struct summary *summary);

/* Entries that stand for one typed event on the core types of a hybrid CPU, or the same entry. */
bool events_are_siblings(const struct profile_event *a, const struct profile_event *b);
bool events_share_encoding(const struct profile_event *a, const struct profile_event *b);
bool events_share_modes(const struct profile_event *a, const struct profile_event *b);
/* Whether its samples may land after the instruction that caused them. */
bool event_has_skid(const struct profile_event *event);
