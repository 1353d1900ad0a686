/* Where the names of one CPU come from. Each source is read when it is first asked for. */
#pragma once

#include "cores.h"
#include "libpfm.h"
#include "sysfs.h"
#include "xperf/events/table.h"

struct event_catalog {
	bool is_foreign; /* chosen by type, so nothing about this machine applies */
	const struct libpfm_pmu *chosen_pmu; /* a foreign CPU that has no table */
	bool skips_suggestions; /* they are slow to find, and nobody will see them */
	bool sysfs_read;
	bool libpfm_started;
	const char *type; /* as it was chosen; NULL for this machine */
	struct core_types cores;
	struct sysfs_pmus sysfs;
	struct libpfm_pmus libpfm;
	struct string_pool strings;
};

/* Has only what every CPU has. */
NEVER_NULL struct event_catalog *catalog_of_no_cpu(void);

const struct core_types *catalog_cores(struct event_catalog *catalog); /* at least one */
/* The built-in table of a CPU that has one type of core. May be NULL. */
const struct cpu_table *catalog_table(struct event_catalog *catalog);
const struct sysfs_pmus *catalog_sysfs(struct event_catalog *catalog);
const struct libpfm_pmus *catalog_libpfm(struct event_catalog *catalog);

/* Whether this machine is the catalog's, and has several types of core, each with its own PMU. */
bool catalog_is_hybrid(struct event_catalog *catalog);
/* Whether one of libpfm4's PMUs is part of the catalog's CPU. */
bool catalog_has_pmu(struct event_catalog *catalog, const struct libpfm_pmu *pmu);
/* The core PMU of libpfm4 that has this event on the catalog's CPU, or NULL. */
const struct libpfm_pmu *catalog_libpfm_with(struct event_catalog *catalog, const char *name);
