/* Encoding an event of a CPU table. */
#pragma once

#include "encoding.h"
#include "request.h"
#include "xperf/events/table.h"

/* A request that names a PMU gets libpfm4's meanings, here and below. NULL if there is none. */
const struct event_entry *native_find(const struct cpu_table *table, const struct request *request);

struct error *native_encode(const struct cpu_table *table, const struct event_entry *event,
			    const struct request *request, struct encoding *encoding);

/* Whether another source's config for the request lacks the code or mask that the table has. */
bool native_contradicts(const struct event_entry *event, const struct request *request,
			uint64_t config);

/* For a word that is not among the event's masks. */
NEVER_NULL struct error *unknown_mask(const struct event_entry *event, const char *word);
