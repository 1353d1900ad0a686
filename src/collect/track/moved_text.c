#include "moved_text.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "xperf/base/text.h"
#include "xperf/host/pseudo.h"

#define COMPARED_AT_ONCE (256 * KIB)

/* Text is often moved in several pieces, with the file's own mappings on either side of them. */
#define NEIGHBOUR_LIMIT 4

struct region {
	struct mmap_fields mmap;
	bool is_executable;
};

struct regions {
	struct region *items;
	size_t count;
	size_t capacity;
};

static void parse_regions(char *text, struct regions *regions)
{
	while (text) {
		struct region region = { 0 };

		if (process_mapping_parse(strsep(&text, "\n"), &region.mmap, &region.is_executable))
			vector_push(regions, region);
	}
}

static bool holds_files_bytes(uint32_t tid, uint64_t address, const struct elf_file *file,
			      uint64_t vaddr, uint64_t size)
{
	autofree void *theirs = xmalloc(COMPARED_AT_ONCE);

	for (uint64_t done = 0; done < size; done += COMPARED_AT_ONCE) {
		size_t part = MIN(COMPARED_AT_ONCE, size - done);
		scoped(buffer) ours = { 0 };

		if (!elf_file_read_code(file, vaddr + done, part, &ours) ||
		    process_read_memory(tid, address + done, theirs, part) != part ||
		    memcmp(ours.bytes, theirs, part) != 0)
			return false;
	}
	return true;
}

/* `anchor` is another mapping of the file, which shows where the file was loaded. One page of a
 * file can belong to two segments, so each is tried. */
static bool match_file(uint32_t tid, const struct elf_file *file, const struct mmap_fields *anchor,
		       const struct mmap_fields *copy, struct mmap_fields *original)
{
	uint64_t page_size = (uint64_t)sysconf(_SC_PAGESIZE);
	struct loaded_segment held, text;

	for (size_t i = 0; elf_file_loaded_segment(file, i, &held); i++) {
		if (anchor->file_offset + page_size <= held.file_offset ||
		    anchor->file_offset >= held.file_offset + held.size)
			continue;

		uint64_t bias =
			anchor->start - (anchor->file_offset - held.file_offset + held.vaddr);

		for (size_t j = 0; elf_file_loaded_segment(file, j, &text); j++) {
			uint64_t start = MAX(copy->start, bias + text.vaddr);
			uint64_t end = MIN(copy->start + copy->size, bias + text.vaddr + text.size);

			if (!text.is_executable || start >= end ||
			    !holds_files_bytes(tid, start, file, start - bias, end - start))
				continue;
			*original = *anchor;
			original->start = start;
			original->size = end - start;
			original->file_offset = start - bias - text.vaddr + text.file_offset;
			return true;
		}
	}
	return false;
}

/* Tries the nearest mapping of a file in one direction, which is 1 or -1. */
static bool match_neighbour(struct image_cache *cache, const struct mapper *mapper,
			    const struct regions *regions, size_t index, int direction,
			    struct mmap_fields *original)
{
	const struct mmap_fields *copy = &regions->items[index].mmap;

	for (unsigned i = 0; i < NEIGHBOUR_LIMIT && (index += direction) < regions->count; i++) {
		const struct mmap_fields *anchor = &regions->items[index].mmap;

		if (!anchor->inode || strcmp(anchor->path, copy->path) == 0)
			continue;

		struct code_image *image = image_cache_mapped(cache, mapper, anchor);
		bool matches = !image->start_in_file && image->file &&
			       match_file(mapper->tid, image->file, anchor, copy, original);

		image_cache_release(cache, image);
		return matches;
	}
	return false;
}

void moved_text_find(struct image_cache *cache, const struct mapper *mapper,
		     const struct address_space *space, struct process_maps *found)
{
	struct regions regions = { 0 };

	found->text = pseudo_text("/proc/%" PRIu32 "/maps", mapper->tid);
	parse_regions(found->text, &regions);
	for (size_t i = 0; i < regions.count; i++) {
		const struct region *region = &regions.items[i];
		const struct mapping *known = address_space_find(space, region->mmap.start);
		struct mmap_fields original;

		if (region->is_executable && known && may_be_moved_text(known->image) &&
		    (match_neighbour(cache, mapper, &regions, i, -1, &original) ||
		     match_neighbour(cache, mapper, &regions, i, 1, &original)))
			vector_push(&found->mappings, original);
	}
	vector_clear(&regions);
}
