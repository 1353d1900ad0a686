/* A mapping is kept in the image's table of functions, as one entry for each sampled page, at an
 * offset where no frame can lie. So it is stored, merged and skipped by older readers like any
 * function that has no samples. Whole mappings would not do: they overlap as they grow. */
#include "xperf/profile/model/anonymous.h"

#include <inttypes.h>

#define MAPPINGS_BEGIN (UINT64_C(1) << 62)

static uint64_t entry_offset(uint64_t ip)
{
	return MAPPINGS_BEGIN + ip / ANONYMOUS_PAGE * ANONYMOUS_PAGE;
}

void anonymous_note_mapping(struct profile *profile, uint32_t image, uint64_t ip,
			    const struct anonymous_mapping *mapping)
{
	autofree char *label = xasprintf("anon (tgid:%" PRIu32 " range:%#" PRIx64 "-%#" PRIx64 ")",
					 mapping->pid, mapping->start, mapping->end - 1);
	struct function entry = { .file_offset = entry_offset(ip),
				  .size = ANONYMOUS_PAGE,
				  .vaddr = entry_offset(ip),
				  .name = label };

	if (ip < MAPPINGS_BEGIN)
		profile_add_function(profile, image, &entry);
}

void anonymous_split_by_mapping(struct profile *profile)
{
	vector_for_each(frame, &profile->frames) {
		if (profile->images.items[frame->image].kind != IMAGE_GENERATED ||
		    frame->file_offset >= MAPPINGS_BEGIN ||
		    profile_function_at(profile, frame->image, frame->file_offset))
			continue;

		const struct function *entry = profile_function_at(
			profile, frame->image, entry_offset(frame->file_offset));
		struct binary_id id = profile->images.items[frame->image].id;

		if (entry && entry->name)
			frame->image = profile_image(profile, IMAGE_GENERATED, entry->name, &id);
	}
}
