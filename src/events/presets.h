/* PAPI's names for the quantities that most CPUs can count. */
#pragma once

#include "xperf/events/listing.h"

/* By its name, with or without PAPI_. False if there is no such preset. */
bool preset_find(struct event_catalog *catalog, const char *name, struct event_preset *preset);
