#include "novelty.h"

/* About as many as the tracker keeps open once they are unmapped. */
#define FILES_REMEMBERED 64

static bool is_new(struct novelty *novelty, const struct mmap_fields *mmap)
{
	/* Every exec brings these, the second on 32-bit ARM. */
	if (strcmp(mmap->path, "[vdso]") == 0 || strcmp(mmap->path, "[sigpage]") == 0)
		return false;
	/* Nothing else shows that a file has not been rewritten in place. */
	if (!mmap->build_id.left)
		return true;

	uint64_t key = hash_mix(hash_text(mmap->path),
				hash_bytes(mmap->build_id.next, mmap->build_id.left));

	if (id_map_find(&novelty->files, key))
		return false;
	if (novelty->files.entries.count == FILES_REMEMBERED)
		novelty_clear(novelty);
	id_map_put(&novelty->files, key);
	return true;
}

bool novelty_in(struct novelty *novelty, struct cursor records)
{
	bool found = false;

	while (records.left) {
		struct record record;

		record_peek(novelty->sources, record_next(&records), &record);
		/* After a loss, the processes have to be asked what they map. */
		found |= record.type == PERF_RECORD_MMAP ? is_new(novelty, &record.mmap)
							 : record.type == PERF_RECORD_LOST;
	}
	return found;
}

void novelty_clear(struct novelty *novelty)
{
	id_map_clear(&novelty->files);
}
