/* The metrics that a catalog's CPU has, as formulas that need nothing more from it. */
#pragma once

#include "../catalog.h"
#include "xperf/events/metric.h"

/* Adds them all, with no problems marked. The strings are kept by the catalog. */
void definitions_gather(struct event_catalog *catalog, struct metric_listing *listing);
