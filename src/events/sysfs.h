/* The PMUs that the kernel describes in /sys/bus/event_source/devices. */
#pragma once

#include "encoding.h"
#include "xperf/base/string_pool.h"
#include "xperf/events/listing.h"

struct sysfs_pmu {
	char *name;
	uint32_t type;
	struct cpu_list cpus; /* only for the PMU of a type of core */
	struct cpu_list cpumask; /* only for one that counts for a whole package */
};

struct sysfs_pmus {
	struct sysfs_pmu *items;
	size_t count;
	size_t capacity;
};

void sysfs_pmus_read(struct sysfs_pmus *pmus);
void sysfs_pmus_clear(struct sysfs_pmus *pmus);
const struct sysfs_pmu *sysfs_pmus_find(const struct sysfs_pmus *pmus, const char *name);

bool sysfs_has_event(const struct sysfs_pmu *pmu, const char *name);

/* Sets the PMU, type, configs, scale and unit. A term is FIELD=VALUE, a FIELD to set to 1, or an
 * event's name. */
struct error *sysfs_encode(const struct sysfs_pmu *pmu, const struct string_list *terms,
			   struct encoding *encoding);

/* The entries' strings are kept in `strings`. */
void sysfs_list(const struct sysfs_pmu *pmu, struct string_pool *strings,
		struct event_listing *listing);
