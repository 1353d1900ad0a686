/* Finds the very file behind an image: by its id, or for OProfile's sessions by its time. */
#pragma once

#include "xperf/analyze/names/file_search.h"
#include "xperf/binary/debug_file.h"
#include "xperf/profile/model/profile.h"

struct found_image {
	struct elf_file *file; /* NULL if no copy fits; the caller frees it */
	char *place; /* where it is; the caller frees it */
	char *kept_tree; /* if it is a kept build's, or else NULL; the caller frees it */
	bool saw_misfit;
	bool lacked_descriptors;
	bool is_unproven; /* used only because the user insists */
	bool is_in_directories;
};

/* `debug` gives the server and the log. */
struct found_image image_search(const struct image *image, const struct file_search *search,
				const struct debug_search *debug);
