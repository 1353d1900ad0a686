/* Whether this machine will open the events of a listing, found by trying each on ourselves. */
#pragma once

#include "xperf/events/listing.h"
#include "xperf/host/facts.h"

/* Returns whether the event can at least be counted. `reason` is NULL if it can be sampled too;
 * otherwise it is the cause and remedy, without the event's name, and the caller frees it. */
bool event_is_available(struct event_catalog *catalog, const struct event_entry *event,
			const struct host_facts *host, char **reason);
