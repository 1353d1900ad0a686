/* Which model of CPU a core is. */
#pragma once

#include "xperf/events/table.h"

/* All zero is unknown. */
struct cpu_id {
	char vendor[16]; /* x86 only */
	uint64_t family;
	uint64_t model;
	uint64_t stepping;
	uint64_t implementer; /* Arm only */
	uint64_t part;
	uint64_t revision; /* 0x12 is r1p2 */
};

bool cpu_id_is_known(const struct cpu_id *id);

/* The first processor of this machine, or if `cpus` is not NULL the first of those. */
struct cpu_id cpu_id_read(const struct cpu_list *cpus);
/* "GenuineIntel-6-8F[-STEPPING]", with the family in decimal, as perf and Intel write it; or Arm's
 * "0x41d08", or a whole MIDR. */
bool cpu_id_parse(const char *text, struct cpu_id *id);
/* The same form, without the stepping. The caller frees it. */
NEVER_NULL char *cpu_id_text(const struct cpu_id *id);

bool cpu_id_fits(const struct cpu_id *id, const struct cpu_table *table);
/* The first model that the table names. */
struct cpu_id cpu_id_of_table(const struct cpu_table *table);
