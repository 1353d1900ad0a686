/* The output formats. Names are made harmless for each; the caller checks the stream for errors. */
#pragma once

#include <stdio.h>

#include "xperf/analyze/query/query.h"

/* opreport's layouts. */
void render_text(FILE *out, const struct table *table, bool with_header);

/* Adds the printable lines that open those: "CPU: ...", "Counted ...". */
void render_preamble(const struct table *table, struct string_list *lines);

/* Both need a table whose columns are events and whose percentages are global. */
void render_tsv(FILE *out, const struct table *table, bool with_header);
void render_json(FILE *out, const struct table *table, const struct string_list *sessions,
		 const struct string_list *notes);

/* What the XML repeats of the command line. An empty text is left out. */
struct xml_heading {
	const char *title;
	const char *specification;
	const char *included_symbols;
	const char *excluded_symbols;
	const char *image_paths;
	const char *merge;
	bool own_image_only;
};

/* OProfile's schema 3.1. Needs a table of functions BY_OWNER. */
void render_xml(FILE *out, const struct table *table, const struct xml_heading *heading);

void render_folded(FILE *out, const struct stack_listing *listing);

/* What `xperf info` shows. */
struct session_info {
	const struct string_list *sessions; /* their paths */
	const struct description *description;
	const struct summary *summary;
	const struct string_list *warnings;
};

void render_info_text(FILE *out, const struct session_info *info);
void render_info_json(FILE *out, const struct session_info *info);
