/* Encoding an event from the tables of one type of core. */
#pragma once

#include "catalog.h"

/* The vendor's file comes before our table, and libpfm4 only supplies masks that those lack. The
 * encoding stays empty on failure, and if no table has the name. */
struct error *core_encode(struct event_catalog *catalog, const struct core_type *core,
			  const struct request *request, struct encoding *encoding);
bool core_has_event(const struct core_type *core, const struct request *request);
