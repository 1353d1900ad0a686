#include "backlog.h"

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
