/* What to tell someone whose event is not in the catalog. */
#pragma once

#include "catalog.h"

/* For a request that names nothing here: says which CPU has the event, or what may be meant. */
NEVER_NULL struct error *explain_unknown_event(struct event_catalog *catalog,
					       const struct request *request);
