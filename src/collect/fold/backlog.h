/* Samples that are placed, but not yet looked up in the profile. Its tables are seldom in the
 * processor's caches, and the misses of a batch can overlap. */
#pragma once

#include "xperf/collect/fold/frames.h"

#define BACKLOG_LIMIT 32

/* A sampled address: an offset into a file's image or, without one, a frame of the profile. */
struct leaf {
	struct code_image *image;
	uint64_t file_offset;
	uint32_t frame;
};

static inline uint32_t leaf_frame(struct framer *framer, struct leaf leaf)
{
	return leaf.image ? framer_file_frame(framer, leaf.image, leaf.file_offset) : leaf.frame;
}

/* All zero is empty. */
struct backlog {
	size_t count;
	struct leaf leaves[BACKLOG_LIMIT]; /* each image is a reference */
	struct count counts[BACKLOG_LIMIT]; /* without their frames */
};

/* Counts them all. */
void backlog_flush(struct backlog *backlog, struct framer *framer);
/* Drops them. */
void backlog_clear(struct backlog *backlog, struct framer *framer);

static inline void backlog_add(struct backlog *backlog, struct framer *framer,
			       const struct leaf *leaf, const struct count *count)
{
	/* The symbols are read now, while the file is still what was mapped. */
	if (leaf->image)
		code_image_read_symbols(code_image_hold(leaf->image));
	backlog->leaves[backlog->count] = *leaf;
	backlog->counts[backlog->count++] = *count;
	if (backlog->count == BACKLOG_LIMIT)
		backlog_flush(backlog, framer);
}
