/* Sets of CPU numbers. All zero is empty. */
#pragma once

#include "xperf/base/alloc.h"

#define CPU_NUMBER_LIMIT 65536

struct cpu_list {
	int *items; /* ascending, each once */
	size_t count;
	size_t capacity;
};

/* Adds a list such as "0,2-5". */
bool cpu_list_parse(const char *text, struct cpu_list *cpus);
bool cpu_list_has(const struct cpu_list *cpus, int cpu);
void cpu_list_clear(struct cpu_list *cpus);

/* These add at least one CPU, even without /sys. Present CPUs include those that are off line. */
void cpu_list_online(struct cpu_list *cpus);
void cpu_list_present(struct cpu_list *cpus);
/* Those that this process is bound to; all that are present, if that cannot be told. */
void cpu_list_allowed(struct cpu_list *cpus);
