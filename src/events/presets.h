/* PAPI's names for the quantities that most CPUs can count. */
#pragma once

#include "xperf/events/table.h"

/* By its name, with or without PAPI_. False if there is no such preset. */
bool preset_find(struct event_catalog *catalog, const char *name, struct event_preset *preset);
/* What it stands for on a core with this table, which may be NULL. Empty if nothing fits. */
const char *preset_event(const struct cpu_table *table, const char *name);
