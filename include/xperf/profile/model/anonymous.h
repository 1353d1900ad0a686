/* OProfile names code in anonymous memory by its process and mapping, where xperf has one image,
 * GENERATED_IMAGE. That image remembers the mappings, so that a report can be given either way. */
#pragma once

#include "xperf/profile/model/profile.h"

/* Mappings are noted for each page of this size, the smallest that any architecture has. */
#define ANONYMOUS_PAGE UINT64_C(4096)

struct anonymous_mapping {
	uint32_t pid;
	uint64_t start;
	uint64_t end; /* the first address after it */
};

/* Notes which mapping holds the page of an address in a generated image. Once a page is enough. */
void anonymous_note_mapping(struct profile *profile, uint32_t image, uint64_t ip,
			    const struct anonymous_mapping *mapping);

/* Moves each unnamed frame whose mapping was noted to an image that is called what OProfile calls
 * it, "anon (tgid:7 range:0x1000-0x1fff)". Nothing may be added to the profile afterwards. */
void anonymous_split_by_mapping(struct profile *profile);
