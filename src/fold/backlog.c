#include "backlog.h"

void backlog_add(struct backlog *backlog, struct framer *framer, const struct leaf *leaf,
		 const struct count *count)
{
	/* The symbols are read now, while the file is still what was mapped. */
	if (leaf->image)
		code_image_read_symbols(code_image_hold(leaf->image));
	backlog->leaves[backlog->count] = *leaf;
	backlog->counts[backlog->count++] = *count;
	if (backlog->count == BACKLOG_LIMIT)
		backlog_flush(backlog, framer);
}

void backlog_flush(struct backlog *backlog, struct framer *framer)
{
	struct frame frames[BACKLOG_LIMIT];
	size_t frame_count = 0;

	if (!backlog->count)
		return;
	for (const struct leaf *leaf = backlog->leaves; leaf < backlog->leaves + backlog->count;
	     leaf++)
		if (leaf->image)
			frames[frame_count++] = (struct frame){ leaf->file_offset,
								framer_image(framer, leaf->image) };
	profile_expect_frames(framer->profile, frames, frame_count);
	for (size_t i = 0; i < backlog->count; i++)
		backlog->counts[i].frame = leaf_frame(framer, backlog->leaves[i]);
	profile_count_all(framer->profile, backlog->counts, backlog->count);
	backlog_clear(backlog, framer);
}

void backlog_clear(struct backlog *backlog, struct framer *framer)
{
	for (size_t i = 0; i < backlog->count; i++)
		tracker_release_image(framer->tracker, backlog->leaves[i].image);
	backlog->count = 0;
}
