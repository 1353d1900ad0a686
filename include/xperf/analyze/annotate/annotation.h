/* Source lines and instructions with their figures. As a table does, an annotation borrows from
 * what it was made of, and its texts are not safe to print. */
#pragma once

#include "xperf/analyze/metrics/ratios.h"
#include "xperf/binary/disassembler.h"

enum annotation_mode {
	ANNOTATE_HOT_CODE, /* each function's sampled lines, or failing those its instructions */
	ANNOTATE_HOT_LINES,
	ANNOTATE_ASSEMBLY,
	ANNOTATE_MIXED, /* each instruction under its line */
	ANNOTATE_FILES, /* whole sources */
};

/* All zero is empty. */
struct annotation_options {
	struct query_options query; /* the threshold is for functions, or whole files */
	enum annotation_mode mode;
	enum x86_syntax syntax;
	bool only_hottest; /* a few functions and their hotter lines, in place of a threshold */
	struct string_list
		names; /* of functions, inlined ones or source files, as people type them */
	struct string_list included_files; /* globs */
	struct string_list excluded_files;
	struct string_list metrics; /* as for ratios_find() */
};

void annotation_options_clear(struct annotation_options *options);

enum code_kind {
	CODE_SOURCE,
	CODE_INSTRUCTION,
	CODE_PLACE, /* says which file and function the lines after it are from */
	CODE_GAP, /* stands for code with few samples or none */
};

/* Each array of figures has one for each column, and is NULL if there are no samples. */
struct code_line {
	enum code_kind kind;
	const char *text; /* NULL if the source cannot be read */
	const char *file;
	uint32_t number;
	const char *inlined_function; /* that the line belongs to, or NULL */
	uint64_t vaddr;
	struct figure *self;
	struct figure *inlined; /* in the code of the calls that were inlined here */
	struct row_list functions; /* in a whole file: the sampled ones that begin here */
};

/* A function or a whole file. */
struct listing {
	const char *name; /* of the function, or the file's path in the debug info */
	const char *image; /* a function's, as a path */
	const char *found_at; /* a file's; NULL if it cannot be read */
	uint64_t vaddr; /* of the first instruction, if they are listed */
	int word_size; /* of its machine, likewise */
	struct figure *total;
	struct figure *unplaced; /* on no line of the text; may be NULL */
	struct figure *left_out; /* on lines too cold to be shown; may be NULL */
	struct error *obstacle; /* why a function has no lines, or NULL */
	bool has_inlined;
	VECTOR(struct code_line) lines;
};

/* All zero is empty. */
struct annotation {
	const struct annotation_options *options;
	struct table table; /* has the columns */
	struct ratios ratios; /* which the table borrows */
	VECTOR(struct listing) listings; /* hottest first */
	struct annotator *annotator;
};

/* Fails if there is nothing to show, or if the hottest code's binary is not the recorded one. */
struct error *query_annotation(struct analysis *analysis, const struct selection *selection,
			       const struct annotation_options *options,
			       struct annotation *annotation);
void annotation_clear(struct annotation *annotation);
