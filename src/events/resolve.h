/* Finding what a request's name means on a catalog's CPU. */
#pragma once

#include "catalog.h"

struct placement {
	struct encoding encoding;
	const struct sysfs_pmu *core_type; /* NULL unless the machine is hybrid */
};

/* One placement, or on a hybrid machine one for each type of core that has the event. */
struct resolution {
	VECTOR(struct placement) placements;
	bool is_cycles;
};

/* May rewrite the request's name and masks. Errors do not name the event; the caller does. */
struct error *resolve(struct event_catalog *catalog, struct request *request,
		      struct resolution *resolution);
void resolution_clear(struct resolution *resolution);
