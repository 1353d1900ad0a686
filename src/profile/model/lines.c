#include "xperf/profile/model/lines.h"

#include "xperf/base/bisect.h"

void profile_add_line(struct profile *profile, const struct stored_line *line)
{
	vector_push(&profile->lines, *line)->file = string_pool_keep(&profile->strings, line->file);
}

static int compare_places(const void *left, const void *right)
{
	const struct stored_line *a = left;
	const struct stored_line *b = right;

	return COMPARE(a->image, b->image) ?: COMPARE(a->file_offset, b->file_offset);
}

void profile_sort_lines(struct profile *profile)
{
	size_t kept = 0;

	if (profile->lines_sorted == profile->lines.count)
		return;
	vector_sort(&profile->lines, compare_places);
	vector_for_each(line, &profile->lines)
		if (!kept || compare_places(&profile->lines.items[kept - 1], line) != 0)
			profile->lines.items[kept++] = *line;
	profile->lines.count = profile->lines_sorted = kept;
}

const struct stored_line *profile_line_at(struct profile *profile, uint32_t image,
					  uint64_t file_offset)
{
	struct stored_line key = { .image = image, .file_offset = file_offset };

	profile_sort_lines(profile);

	const struct stored_line *lines = profile->lines.items;
	size_t above = bisect(i, profile->lines.count, compare_places(&lines[i], &key) <= 0);

	if (!above || lines[above - 1].image != image ||
	    file_offset - lines[above - 1].file_offset >= lines[above - 1].size)
		return NULL;
	return &lines[above - 1];
}
