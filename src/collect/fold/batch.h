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

/* Copying a structure whole stalls if it was just written, so the members go one by one. */
static inline void batch_add(struct batch *batch, struct frame_resolver *resolver,
			     const struct sample_frame *leaf, const struct count *count)
{
	batch->leaves[batch->count] = (struct sample_frame){ .image = leaf->image,
							     .file_offset = leaf->file_offset,
							     .in_profile = leaf->in_profile };
	batch->counts[batch->count++] = (struct count){ .context = count->context,
							.callers = count->callers,
							.slice_start_ms = count->slice_start_ms,
							.samples = count->samples,
							.weight = count->weight };
	/* The symbols are read now, while the file is still what was mapped. */
	if (leaf->image)
		code_image_read_symbols(code_image_hold(leaf->image));
	if (batch->count == BATCH_LIMIT)
		batch_flush(batch, resolver);
}
