/* The home of libpfm4. Its state is global, so only one catalog may have it started.
 * The strings that it gives last for ever. */
#pragma once

#include "encoding.h"
#include "request.h"
#include "xperf/events/listing.h"

struct libpfm_pmu {
	const char *name;
	const char *title;
	unsigned counter_count;
	int first_event;
	bool is_core;
	bool is_present;
};

struct libpfm_pmus {
	struct libpfm_pmu *items;
	size_t count;
	size_t capacity;
};

/* Gives every PMU of this build of the library, or none if it cannot start. */
void libpfm_start(struct libpfm_pmus *pmus);
void libpfm_stop(struct libpfm_pmus *pmus);

bool libpfm_has_event(const struct libpfm_pmu *pmu, const char *name);
struct error *libpfm_encode(const struct libpfm_pmu *pmu, const char *name,
			    const struct string_list *words, struct encoding *encoding);
/* The same, for a name and masks that are known to mean core cycles. */
struct error *libpfm_encode_cycles(const struct libpfm_pmu *pmu, const char *name,
				   const struct string_list *words, struct encoding *encoding);

/* Adds the PMU's events, but for those whose names the listing has. */
void libpfm_list(const struct libpfm_pmu *pmu, struct event_listing *listing);
