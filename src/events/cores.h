/* The types of core that a CPU has, and the tables that describe each. */
#pragma once

#include "cpu_id.h"
#include "sysfs.h"

#define INTEL_LARGE_CORES "cpu_core"
#define INTEL_SMALL_CORES "cpu_atom"

struct core_type {
	const struct sysfs_pmu *pmu; /* NULL unless there are several types */
	struct cpu_id id;
	struct cpu_table *table; /* built in; may be NULL */
	struct cpu_table *published; /* from the vendor's files; may be NULL */
};

/* Intel's large cores come first. */
struct core_types {
	struct core_type *items;
	size_t count;
	size_t capacity;
};

/* Each of these leaves at least one type, though no table may describe it. */
void cores_of_this_machine(const struct sysfs_pmus *sysfs, struct core_types *cores);
void cores_of_cpu_type(const char *cpu_type, struct core_types *cores);
void core_types_clear(struct core_types *cores);

/* Stands for the PMU of that name on a hybrid CPU that is not this machine's; NULL if Intel's
 * CPUs have none such. */
const struct sysfs_pmu *cores_foreign_pmu(const char *name);
