/* The CPU tables of events/, which are compiled in. events/README.md gives their format. */
#pragma once

#include "xperf/events/listing.h"

/* Where an x86 config keeps what is not the event's code. */
#define X86_MASK_SHIFT 8
#define X86_EDGE (UINT64_C(1) << 18)
#define X86_ANY_THREAD (UINT64_C(1) << 21)
#define X86_INVERT (UINT64_C(1) << 23)
#define X86_CMASK_SHIFT 24
#define X86_CMASK (UINT64_C(0xff) << X86_CMASK_SHIFT)

struct table_pair {
	const char *key;
	const char *value;
};

/* Every string points into `text`. */
struct cpu_table {
	char *text;
	const char *name;
	const char *aliases;
	const char *title;
	const char *manual;
	const char *cycles;
	const char *libpfm_pmus; /* a comma list, the one that the table follows first */
	const char *modifiers; /* a comma list of those of libpfm4's c, e, i and t that apply */
	bool is_x86;
	unsigned counter_count;
	uint64_t minimum_count;
	VECTOR(struct table_pair) cpuinfo; /* a field, and a comma list of its values */
	VECTOR(struct table_pair) presets;
	struct event_listing events;
};

size_t table_count(void);
/* Without `with_events`, only what describes the CPU is read. */
NEVER_NULL struct cpu_table *table_load(size_t index, bool with_events);
void cpu_table_free(struct cpu_table *table); /* accepts NULL */
DEFINE_OWNED(cpu_table)

/* These give NULL if no table fits. */
struct cpu_table *table_for_type(const char *cpu_type);
struct cpu_table *table_for_this_machine(void);
