#include "xperf/collect/track/address_space.h"

#include "xperf/base/bisect.h"

/* The index of the first mapping that ends after `address`. */
static size_t first_ending_after(const struct address_space *space, uint64_t address)
{
	return bisect(i, space->count, space->items[i].end <= address);
}

const struct mapping *address_space_find(const struct address_space *space, uint64_t ip)
{
	size_t index = first_ending_after(space, ip);

	return index < space->count && space->items[index].start <= ip ? &space->items[index]
								       : NULL;
}

static struct mapping part_of(struct mapping mapping, uint64_t start, uint64_t end)
{
	return (struct mapping){ .start = start,
				 .end = end,
				 .file_offset = mapping.file_offset + (start - mapping.start),
				 .image = code_image_hold(mapping.image) };
}

void address_space_map(struct address_space *space, struct image_cache *cache,
		       struct mapping mapping)
{
	if (mapping.end <= mapping.start) {
		image_cache_release(cache, mapping.image);
		return;
	}

	size_t first = first_ending_after(space, mapping.start);
	size_t end = first;
	struct mapping replacements[3];
	size_t count = 0;

	while (end < space->count && space->items[end].start < mapping.end)
		end++;
	if (first < end && space->items[first].start < mapping.start)
		replacements[count++] =
			part_of(space->items[first], space->items[first].start, mapping.start);
	replacements[count++] = mapping;
	if (first < end && space->items[end - 1].end > mapping.end)
		replacements[count++] =
			part_of(space->items[end - 1], mapping.end, space->items[end - 1].end);
	for (size_t i = first; i < end; i++)
		image_cache_release(cache, space->items[i].image);

	vector_reserve(space, space->count + count);
	memmove(&space->items[first + count], &space->items[end],
		(space->count - end) * sizeof(mapping));
	memcpy(&space->items[first], replacements, count * sizeof(mapping));
	space->count += count - (end - first);
}

void address_space_copy(struct address_space *empty, const struct address_space *from)
{
	vector_for_each(mapping, from)
		vector_push(empty, part_of(*mapping, mapping->start, mapping->end));
}

void address_space_empty(struct address_space *space, struct image_cache *cache)
{
	vector_for_each(mapping, space)
		image_cache_release(cache, mapping->image);
	vector_clear(space);
}
