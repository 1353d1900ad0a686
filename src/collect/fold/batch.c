#include "batch.h"

void batch_flush(struct batch *batch, struct frame_resolver *resolver)
{
	struct frame frames[BATCH_LIMIT];
	size_t frame_count = 0;

	if (!batch->count)
		return;
	for (const struct sample_frame *leaf = batch->leaves; leaf < batch->leaves + batch->count;
	     leaf++)
		if (leaf->image)
			frames[frame_count++] =
				(struct frame){ leaf->file_offset,
						frame_resolver_image(resolver, leaf->image) };
	profile_expect_frames(resolver->profile, frames, frame_count);
	for (size_t i = 0; i < batch->count; i++)
		batch->counts[i].frame = frame_resolver_frame(resolver, &batch->leaves[i]);
	profile_count_all(resolver->profile, batch->counts, batch->count);
	batch_clear(batch, resolver);
}

void batch_clear(struct batch *batch, struct frame_resolver *resolver)
{
	for (size_t i = 0; i < batch->count; i++)
		tracker_release_image(resolver->tracker, batch->leaves[i].image);
	batch->count = 0;
}
