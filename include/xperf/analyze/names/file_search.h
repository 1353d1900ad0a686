/* Where to look for the files that were sampled, and for their debug info. */
#pragma once

#include "xperf/binary/debuginfod.h"
#include "xperf/profile/model/profile.h"

/* All zero means their own paths only. Each path may be NULL. */
struct file_search {
	const char *archive; /* has each file under its own path; tried first */
	const char *root; /* stands for "/" */
	struct string_list directories;
	const char *vmlinux; /* the kernel's file */
	struct string_list source_directories;
	struct string_list source_prefixes; /* dropped before a source is sought in those */
	bool kept_builds; /* the copies that `record` keeps serve for what has changed */
	bool debuginfod; /* ask the servers of $DEBUGINFOD_URLS for what is missing */
	fetch_progress *show_progress; /* may be NULL */
	bool show_search; /* note each place tried, and why it was rejected */
	bool any_mtime; /* accept a file whose time is not the one that OProfile recorded */
};

static inline void file_search_clear(struct file_search *search)
{
	string_list_clear(&search->directories);
	string_list_clear(&search->source_directories);
	string_list_clear(&search->source_prefixes);
}

/* Where an archive keeps the image: its own path, or for a kernel whose file is not known
 * a fixed one. */
static inline const char *image_archived_path(const struct image *image)
{
	return image->kind == IMAGE_FILE || *image->path == '/' ? image->path : "/boot/vmlinux";
}
