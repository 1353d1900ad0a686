/* Samples that are placed, but not yet looked up in the profile. Its tables are seldom in the
 * processor's caches, and the misses of a batch can overlap. */
#pragma once

#include "xperf/collect/frames/resolver.h"

#define BATCH_LIMIT 32

/* All zero is empty. */
struct batch {
	size_t count;
	struct sample_frame leaves[BATCH_LIMIT]; /* each image is a reference */
	struct count counts[BATCH_LIMIT]; /* without their frames */
};

/* Counts them all. */
void batch_flush(struct batch *batch, struct frame_resolver *resolver);
/* Drops them. */
void batch_clear(struct batch *batch, struct frame_resolver *resolver);

static inline void batch_add(struct batch *batch, struct frame_resolver *resolver,
			     const struct sample_frame *leaf, const struct count *count)
{
	/* The symbols are read now, while the file is still what was mapped. */
	if (leaf->image)
		code_image_read_symbols(code_image_hold(leaf->image));
	batch->leaves[batch->count] = *leaf;
	batch->counts[batch->count++] = *count;
	if (batch->count == BATCH_LIMIT)
		batch_flush(batch, resolver);
}
