#include "recent_mappings.h"

/* About as many as the tracker keeps open once they are unmapped. */
#define FILES_REMEMBERED 64

static bool is_new(struct recent_mappings *recent_mappings, const struct mmap_fields *mmap)
{
	/* Every exec brings these, the second on 32-bit ARM. */
	if (strcmp(mmap->path, "[vdso]") == 0 || strcmp(mmap->path, "[sigpage]") == 0)
		return false;
	/* Nothing else shows that a file has not been rewritten in place. */
	if (!mmap->build_id.left)
		return true;

	uint64_t key = hash_mix(hash_text(mmap->path),
				hash_bytes(mmap->build_id.next, mmap->build_id.left));

	if (id_map_find(&recent_mappings->files, key))
		return false;
	if (recent_mappings->files.entries.count == FILES_REMEMBERED)
		recent_mappings_clear(recent_mappings);
	id_map_put(&recent_mappings->files, key);
	return true;
}

bool recent_mappings_finds_new(struct recent_mappings *recent_mappings, struct cursor records)
{
	bool found = false;

	while (records.left) {
		struct record record;

		record_peek(recent_mappings->channels, record_next(&records), &record);
		/* After a loss, the processes have to be asked what they map. */
		found |= record.type == PERF_RECORD_MMAP ? is_new(recent_mappings, &record.mmap)
							 : record.type == PERF_RECORD_LOST;
	}
	return found;
}

void recent_mappings_clear(struct recent_mappings *recent_mappings)
{
	id_map_clear(&recent_mappings->files);
}
