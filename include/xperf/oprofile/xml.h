/* opreport's XML, schema 3.1. Scripts match it line by line, so its odd spacing is kept. */
#pragma once

#include <stdio.h>

#include "xperf/analyze/table/table.h"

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

/* Needs a table of functions from query_owner_table(). The caller checks the stream for errors. */
void render_xml(FILE *out, const struct table *table, const struct xml_heading *heading);
