/* The text of source files, each found and read once. */
#pragma once

#include "xperf/analyze/names/binaries.h"

struct source_text {
	const char *path; /* where it was found */
	VECTOR(char *) lines; /* without their ends; otherwise as they are, so not safe to print */
};

struct source_files;

/* Borrows all three. */
NEVER_NULL struct source_files *source_files_new(const struct profile *profile,
						 struct binaries *binaries,
						 const struct file_search *search,
						 struct string_list *notes);
void source_files_free(struct source_files *files); /* accepts NULL */
DEFINE_OWNED(source_files)

/* `path` is as the debug info of `image` has it. NULL if no such file can be read. */
const struct source_text *source_files_find(struct source_files *files, uint32_t image,
					    const char *path);
/* Says which were missing, and which are newer than their binaries. */
void source_files_add_notes(const struct source_files *files);

/* Lines count from 1. NULL if there is no such line, or `text` is NULL. */
static inline const char *source_text_line(const struct source_text *text, uint32_t number)
{
	return text && number && number <= text->lines.count ? text->lines.items[number - 1] : NULL;
}
