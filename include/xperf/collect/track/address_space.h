/* The executable mappings of one process. All zero is empty. */
#pragma once

#include "xperf/collect/track/images.h"

struct mapping {
	uint64_t start;
	uint64_t end;
	uint64_t file_offset; /* of `start` */
	struct code_image *image; /* a reference */
};

struct address_space {
	struct mapping *items; /* in order of address, not overlapping */
	size_t count;
	size_t capacity;
};

/* Takes the mapping's reference. It replaces whatever parts of others it overlaps. */
void address_space_map(struct address_space *space, struct image_cache *cache,
		       struct mapping mapping);
/* NULL if there is none. Lasts until the space changes. */
const struct mapping *address_space_find(const struct address_space *space, uint64_t ip);
void address_space_copy(struct address_space *empty, const struct address_space *from);
void address_space_empty(struct address_space *space, struct image_cache *cache);
