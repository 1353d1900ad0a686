/* What is known of one type of core. The tables of events/ are compiled in, and events/README.md
 * gives their format; others are made from the vendors' files. */
#pragma once

#include "xperf/base/string_pool.h"
#include "xperf/events/listing.h"

/* Where an x86 config keeps what is not the event's code. */
#define X86_MASK_SHIFT 8
#define X86_MASK (UINT64_C(0xff) << X86_MASK_SHIFT)
#define X86_EDGE (UINT64_C(1) << 18)
#define X86_ANY_THREAD (UINT64_C(1) << 21)
#define X86_INVERT (UINT64_C(1) << 23)
#define X86_CMASK_SHIFT 24
#define X86_CMASK (UINT64_C(0xff) << X86_CMASK_SHIFT)
#define AMD_HIGH_CODE_SHIFT 32
#define X86_CMASK_EQUAL (UINT64_C(1) << 36)
#define X86_SECOND_MASK (UINT64_C(0xff) << 40)
#define INTEL_SLOTS_CONFIG 0x400

struct table_pair {
	const char *key;
	const char *value;
};

struct table_metric {
	const char *name;
	const char *set;
	const char *unit;
	const char *description;
	const char *advice;
	const char *formula; /* empty if this CPU has none; #NAME in it is a define */
	const char *counting_formula; /* NULL unless counting has a better one */
	bool is_portable; /* the formula is the one that every CPU has */
};

/* Every string points into `texts` or `strings`. */
struct cpu_table {
	struct string_list texts;
	struct string_pool strings;
	const char *name;
	const char *tag; /* what its family's file calls it */
	const char *pmu; /* the kernel's name for these cores in a hybrid CPU, or empty */
	const char *aliases;
	const char *title;
	const char *manual;
	const char *cycles; /* empty if the generic event is the default */
	const char *libpfm_pmus; /* a comma list, the one that the table follows first */
	const char *modifiers; /* a comma list of those of libpfm4's c, e, i and t that apply */
	bool is_x86;
	bool has_wide_codes; /* of 12 bits, as AMD's are */
	bool is_partial; /* it has only the events that are most used */
	unsigned counter_count;
	unsigned group_size; /* how many hardware events a group can be trusted to hold */
	uint64_t minimum_count;
	VECTOR(struct table_pair) cpuinfo; /* a field, and a comma list of its values */
	VECTOR(struct table_pair) presets;
	VECTOR(struct table_pair) defines;
	VECTOR(struct table_metric) metrics;
	struct event_listing events;
};

size_t table_count(void);
/* Without `with_events`, only what describes the CPU is read. */
NEVER_NULL struct cpu_table *table_load(size_t index, bool with_events);
void cpu_table_free(struct cpu_table *table); /* accepts NULL */
DEFINE_OWNED(cpu_table)

/* A table with no events, and the metrics that every CPU has. */
NEVER_NULL struct cpu_table *table_new(void);
/* Adds a file of events/families/. */
void table_include(struct cpu_table *table, const char *family);
