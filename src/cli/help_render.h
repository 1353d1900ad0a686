/* What `xperf help` prints. */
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

void help_print_text(const struct help_page *page, FILE *out);
void help_print_json(const struct help_page *page, FILE *out);
void help_print_xml(const struct help_page *page, FILE *out);

void help_print_presets(struct event_catalog *catalog, bool as_json, FILE *out);
void help_print_encodings(const struct event_list *events, bool as_json, FILE *out);

/* As ophelp gives it: a number, or the name if masks share that number. The caller frees it. */
NEVER_NULL char *help_default_mask(const struct event_entry *event, bool in_hex);
