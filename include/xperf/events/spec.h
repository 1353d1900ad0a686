/* From the text of an event to the numbers that the kernel wants. */
#pragma once

#include "xperf/base/string_list.h"
#include "xperf/base/vector.h"
#include "xperf/host/cpus.h"
#include "xperf/host/system.h"

#define EVENT_LIMIT 24
#define EVENT_FILES_VARIABLE "XPERF_EVENT_FILES"
#define EVENT_UNIT_SIZE 32
/* Where a generic event's config says which PMU is meant. */
#define PMU_TYPE_SHIFT 32

/* Owns its members. No string is NULL; one that does not apply is empty. */
struct event_spec {
	char *requested; /* as typed */
	char *name; /* as reports show it: no count, mask or modifier */
	char *description;
	char *mask_name; /* what tells it from other events of this name: masks, cmask, edge... */
	char *mask_description;
	uint64_t unit_mask;

	uint32_t type;
	uint64_t config;
	uint64_t config1;
	uint64_t config2;
	bool exclude_kernel;
	bool exclude_user;
	bool levels_typed; /* the text chose user or kernel mode itself */
	bool exclude_host; /* from :mg */
	bool exclude_guest; /* from :mh */
	uint8_t precise;
	bool precise_is_greatest; /* from :P, which sets `precise` to 3 and accepts any less */

	/* Events with the same number, from 1, are to be on the counters together. They need not be
	 * neighbours in their list. On a hybrid machine each type of core has its own groups. */
	unsigned group;
	bool leads_group;
	bool may_leave_group; /* a metric put it there, not the user */
	bool takes_turns; /* negotiation found more events than counters on its type of core */
	bool is_slots; /* Intel's fixed counter of issue slots */
	bool needs_slots; /* it opens only in a group that those lead, and cannot be sampled */

	uint64_t period; /* 0 if the text names none */
	uint64_t frequency; /* likewise */
	uint64_t minimum_count; /* the least sensible period; 0 if no table says */
	uint32_t counters; /* a bit for each counter that can count it; 0 if any can */
	bool is_cycles; /* some spelling of "CPU cycles", which may be substituted */
	char *pmu; /* on a hybrid machine, the core type's PMU... */
	struct cpu_list cpus; /* ...and its CPUs; empty means all */

	/* What sysfs says of the event. With a cpumask it counts for a whole package, and is to be
	 * opened with no task, once on each of those CPUs. */
	double scale; /* what one count is worth in `unit`; 0 if it has no scale */
	char unit[EVENT_UNIT_SIZE];
	struct cpu_list cpumask;
	VECTOR(uint32_t) other_types; /* more PMUs of its kind, whose counts are to be added */
};

struct event_list {
	struct event_spec *items;
	size_t count;
	size_t capacity;
	struct metric_list *metrics; /* borrowed; what is computed from these events, or NULL */
};

/* What a number straight after an event's name means. */
enum event_grammar {
	GRAMMAR_WITH_COUNT,
	GRAMMAR_WITHOUT_COUNT
};

/* The events of one CPU. Not thread-safe, and only one may exist at a time. */
struct event_catalog;

/* `cpu_type` is NULL for this machine. Cheap: tables are loaded when a name needs them. */
struct error *event_catalog_new(const char *cpu_type, struct event_catalog **catalog);
/* The same, and reads the vendors' files in `directories`, a list separated by colons. If that is
 * NULL, EVENT_FILES_VARIABLE may name them. */
struct error *event_catalog_open(const char *cpu_type, const char *directories,
				 struct event_catalog **catalog, struct string_list *notes);
void event_catalog_free(struct event_catalog *catalog); /* accepts NULL */
DEFINE_OWNED(event_catalog)

/* What reports and listings call the CPU; NULL if neither a table nor libpfm4 knows it. */
const char *event_catalog_cpu_title(struct event_catalog *catalog);

/* Adds the events of a comma list, in order, leaving out those already there. Braces make a group.
 * On a hybrid machine a hardware event gives one entry for each core type. Warnings go to `notes`.
 */
struct error *event_list_parse(struct event_catalog *catalog, const char *text,
			       enum event_grammar grammar, struct event_list *events,
			       struct string_list *notes);
void event_list_clear(struct event_list *events);
/* The index of the event's leader; its own if it leads, or is in no group. */
size_t event_list_leader(const struct event_list *events, size_t index);
/* Removes an event that has turned out to be the same as `kept`, which takes its place in the
 * metrics. Its group may be left without a leader. */
void event_list_merge(struct event_list *events, size_t index, size_t kept);
bool event_list_feeds_metric(const struct event_list *events, size_t index);

/* Whether this is one of the many spellings of "CPU cycles". */
bool event_name_means_cycles(const char *name);

/* Sets the size, type, configs, precision and exclusions, and nothing else. */
void event_spec_to_attr(const struct event_spec *event, struct perf_event_attr *attr);
