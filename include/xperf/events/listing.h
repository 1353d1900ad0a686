/* The events and presets of a catalog, for showing. Strings are borrowed from the catalog, and
 * none is NULL unless it says so. Lists of aliases are separated by commas. */
#pragma once

#include "xperf/base/vector.h"
#include "xperf/events/spec.h"

enum event_source {
	SOURCE_NATIVE, /* from a table or libpfm4 */
	SOURCE_GENERIC, /* hardware events that the kernel translates for each CPU */
	SOURCE_SOFTWARE,
	SOURCE_SYSFS,
	SOURCE_TRACEPOINT,
};

struct mask_entry {
	const char *name;
	const char *aliases;
	const char *description;
	uint64_t value;
	uint64_t extra; /* the edge, any, invert and counter-mask bits of the config */
	uint64_t libpfm_value; /* what libpfm4 means by this name */
	uint64_t oprofile_value; /* another number that may be typed for it; 0 if none */
	uint64_t config1;
	uint64_t code; /* with `replaces_code`; 0 for Intel's fixed counters */
	bool libpfm_drops_edge;
	bool replaces_code;
	bool precise;
	bool has_pebs_twin; /* NAME_pebs is the same mask, sampled precisely */
};

struct event_entry {
	enum event_source source;
	const char *name;
	const char *aliases;
	const char *description;
	const char *libpfm_name;
	const char *default_mask; /* a name or a number; empty if there is none */
	const char *libpfm_default_mask;
	uint64_t code;
	uint64_t extra; /* for an event whose name includes its mask: the rest of the config... */
	uint64_t config1; /* ...and the value of its extra register */
	const char *uncore_pmu; /* NULL unless it is counted outside the cores... */
	const char *uncore_terms; /* ...where sysfs encodes it from these */
	uint64_t minimum_count; /* 0 if unknown */
	uint32_t counters; /* as in event_spec */
	bool masks_combine;
	VECTOR(struct mask_entry) masks;
};

struct event_listing {
	struct event_entry *items;
	size_t count;
	size_t capacity;
};

/* Native events come first, in their table's order. */
void event_listing_gather(struct event_catalog *catalog, struct event_listing *listing);
/* There are thousands, so they are not gathered with the rest. An error says only why not. */
struct error *event_listing_add_tracepoints(struct event_catalog *catalog,
					    struct event_listing *listing);
void event_listing_clear(struct event_listing *listing);

/* By name or alias, in any case. NULL if there is none. */
const struct event_entry *event_listing_find(const struct event_listing *listing, const char *name);

/* What to say of a CPU that lacks a full list. */
#define LIBPFM_IS_TOO_OLD "this libpfm4 is too old to know the CPU, or was built for another kind"
#define EVENT_FILES_HINT "--event-files reads all that Intel and Arm publish"

struct cpu_summary {
	const char *type; /* as --cpu-type takes it; "generic" for an unknown CPU */
	const char *title;
	const char *manual; /* may be empty */
	const char *cycles; /* the name of the default event */
	unsigned counter_count; /* 0 if unknown */
	bool is_this_machine;
	bool lacks_full_list; /* libpfm4 is too old for it, and no vendor's file was read */
};

struct cpu_summary event_catalog_cpu(struct event_catalog *catalog);

struct event_preset {
	const char *name; /* without PAPI_ */
	const char *description;
	const char *event; /* empty if this CPU has nothing that fits */
};

/* False past the last one. */
bool event_preset_at(struct event_catalog *catalog, size_t index, struct event_preset *preset);
