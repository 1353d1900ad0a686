/* What `xperf help` prints. The caller checks the stream for errors. */
#pragma once

#include <stdio.h>

#include "xperf/events/listing.h"

/* One event to show. */
struct help_row {
	const struct event_entry *event;
	bool unavailable;
	const char *reason; /* why it cannot be opened here, or what it is short of; may be NULL */
};

struct help_page {
	struct cpu_summary cpu;
	bool as_ophelp;
	bool whole; /* not the result of a search */
	VECTOR(struct help_row) rows;
};

void render_help_text(FILE *out, const struct help_page *page);
void render_help_json(FILE *out, const struct help_page *page);

void render_presets_text(FILE *out, struct event_catalog *catalog);
void render_presets_json(FILE *out, struct event_catalog *catalog);

/* There is at least one event. */
void render_encodings_text(FILE *out, const struct event_list *events);
void render_encodings_json(FILE *out, const struct event_list *events);

/* As ophelp gives it: a number, or the name if masks share that number. The caller frees it. */
NEVER_NULL char *help_default_mask(const struct event_entry *event, bool in_hex);
