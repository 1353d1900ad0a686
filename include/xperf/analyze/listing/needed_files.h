/* The files that lines and annotation of a profile need, and where an archive keeps them. */
#pragma once

#include "xperf/analyze/query/analysis.h"

struct needed_file {
	char *found_at;
	char *path; /* in the archive, which stands for "/" */
};

/* All zero is empty. */
struct needed_files {
	struct needed_file *items;
	size_t count;
	size_t capacity;
};

/* Adds the binaries of the selected samples and of their callers, each with its debug files. Those
 * that are not at hand are named in the notes. */
struct error *query_needed_files(struct analysis *analysis, const struct selection *selection,
				 struct needed_files *files);
void needed_files_add(struct needed_files *files, const char *found_at, const char *path);
void needed_files_clear(struct needed_files *files);
