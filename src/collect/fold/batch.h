/* Samples that are placed, but not yet looked up in the profile. Its tables are seldom in the
 * processor's caches, and the misses of a batch can overlap. */
#pragma once

#include "xperf/collect/fold/frame_resolver.h"

#define BATCH_LIMIT 32

/* A sampled address: an offset into a file's image or, without one, a frame of the profile. */
struct leaf {
	struct code_image *image;
	uint64_t file_offset;
	uint32_t frame;
};

static inline uint32_t leaf_frame(struct frame_resolver *resolver, struct leaf leaf)
{
	return leaf.image ? frame_resolver_file_frame(resolver, leaf.image, leaf.file_offset)
			  : leaf.frame;
}

/* All zero is empty. */
struct batch {
	size_t count;
	struct leaf leaves[BATCH_LIMIT]; /* each image is a reference */
	struct count counts[BATCH_LIMIT]; /* without their frames */
};

/* Counts them all. */
void batch_flush(struct batch *batch, struct frame_resolver *resolver);
/* Drops them. */
void batch_clear(struct batch *batch, struct frame_resolver *resolver);

static inline void batch_add(struct batch *batch, struct frame_resolver *resolver,
			     const struct leaf *leaf, const struct count *count)
{
	/* The symbols are read now, while the file is still what was mapped. */
	if (leaf->image)
		code_image_read_symbols(code_image_hold(leaf->image));
	batch->leaves[batch->count] = *leaf;
	batch->counts[batch->count++] = *count;
	if (batch->count == BATCH_LIMIT)
		batch_flush(batch, resolver);
}
