/* What every format says of an event in a listing. */
#pragma once

#include "xperf/present/help.h"

/* Both add the other names that it goes by. */
void help_event_aliases(const struct event_entry *event, struct string_list *names);
void help_mask_aliases(const struct mask_entry *mask, struct string_list *names);

/* A bit for each counter that can take it. */
uint32_t help_counter_mask(const struct help_page *page, const struct event_entry *event);

/* 0 if the event has no default mask. */
uint64_t help_default_mask_value(const struct event_entry *event);
/* As ophelp gives it: a number, or the name if masks share that number. The caller frees it. */
NEVER_NULL char *help_default_mask(const struct event_entry *event, bool in_hex);
