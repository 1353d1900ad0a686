/* What the parts of an annotation work from. A function is a row of the table, and its sampled
 * addresses are that row's parts. */
#pragma once

#include "xperf/analyze/annotate/annotation.h"
#include "xperf/analyze/names/source_files.h"
#include "xperf/base/id_map.h"

struct annotator {
	const struct annotation_options *options;
	struct query_options table_options;
	struct table *table;
	struct resolver *resolver;
	struct symbolizer *symbolizer;
	struct binaries *binaries;
	struct source_files *sources;
	struct id_map disassemblers; /* by image */
	struct string_pool texts;
	VECTOR(struct figure *) figures;
};

/* Adds a figure for each column to `*sum`, which is first made if it is NULL. */
void annotator_add(struct annotator *annotator, struct figure **sum, const struct figure *more);
bool annotator_reaches(const struct annotator *annotator, const struct figure *figures,
		       double percent);
uint32_t annotator_image(const struct annotator *annotator, const struct row *function);
/* Without template arguments, which for inlined C++ run to hundreds of characters. */
const char *annotator_brief_name(struct annotator *annotator, const struct source_frame *frame);
/* Whether --include-file and --exclude-file let the file through. */
bool annotator_admits_file(const struct annotator *annotator, const char *path);
/* Notes each of their patterns that matches no sampled source file. */
void annotator_note_unmatched_files(struct annotator *annotator);
void listing_clear(struct listing *listing);

#define CONTEXT_LINES 3 /* shown on each side of a sampled one */
