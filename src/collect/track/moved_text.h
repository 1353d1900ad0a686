/* To get huge pages, some programs copy their code to other memory and map that in its place. The
 * file's symbols and tables still apply, though the kernel no longer names the file. */
#pragma once

#include "xperf/collect/track/address_space.h"
#include "xperf/collect/track/process_files.h"

/* Whether a mapping of this image could be such a copy. */
static inline bool may_be_moved_text(const struct code_image *image)
{
	return image->kind == IMAGE_GENERATED ||
	       (image->kind == IMAGE_FILE && !image->file && !code_image_is_stand_in(image));
}

/* Fills in the mappings of files that a live process's copies stand for. A copy counts only if the
 * rest of the file is mapped around it, and every byte is the same as in the file. */
void moved_text_find(struct image_cache *cache, const struct mapper *mapper,
		     const struct address_space *space, struct process_maps *found);
