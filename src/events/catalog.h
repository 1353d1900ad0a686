/* Where the names of one CPU come from. Each source is read when it is first asked for. */
#pragma once

#include "libpfm.h"
#include "sysfs.h"
#include "xperf/events/table.h"

struct event_catalog {
	bool is_foreign; /* chosen by type, so nothing about this machine applies */
	const struct libpfm_pmu *chosen_pmu; /* a foreign CPU that has no table */
	bool table_sought;
	bool sysfs_read;
	bool libpfm_started;
	struct cpu_table *table;
	struct sysfs_pmus sysfs;
	struct libpfm_pmus libpfm;
	struct string_pool strings;
};

const struct cpu_table *catalog_table(struct event_catalog *catalog); /* may be NULL */
const struct sysfs_pmus *catalog_sysfs(struct event_catalog *catalog);
const struct libpfm_pmus *catalog_libpfm(struct event_catalog *catalog);

/* Whether the machine has several types of core, each with a PMU of its own. */
bool catalog_is_hybrid(struct event_catalog *catalog);
/* Whether one of libpfm4's PMUs is part of the catalog's CPU. */
bool catalog_has_pmu(struct event_catalog *catalog, const struct libpfm_pmu *pmu);
