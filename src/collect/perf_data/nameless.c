#include "nameless.h"

#include "xperf/base/buffer.h"

enum {
	MOST_NAMELESS_SHOWN = 3
};

/* Unwinding stops in a missing file, which may have no samples of its own. */
static void count_outermost(const struct profile *profile, uint64_t *samples)
{
	autofree uint32_t *outermost = xcalloc(profile->stacks.count + 1, sizeof(*outermost));

	/* A stack comes after its caller. */
	for (size_t i = STACK_ROOT + 1; i < profile->stacks.count; i++) {
		uint32_t caller = profile->stacks.items[i].caller;

		outermost[i] =
			caller == STACK_ROOT ? profile->stacks.items[i].frame : outermost[caller];
	}
	vector_for_each(count, &profile->counts)
		if (count->callers != STACK_ROOT)
			samples[profile->frames.items[outermost[count->callers]].image] +=
				count->samples;
}

void nameless_count(struct nameless *nameless, const struct profile *profile)
{
	autofree uint64_t *samples = xcalloc(profile->images.count + 1, sizeof(*samples));

	vector_for_each(count, &profile->counts)
		samples[profile->frames.items[count->frame].image] += count->samples;
	if (nameless->has_stack_copies)
		count_outermost(profile, samples);
	for (size_t i = 0; i < profile->images.count; i++) {
		const struct image *image = &profile->images.items[i];
		bool is_kernel = image->kind == IMAGE_KERNEL || image->kind == IMAGE_MODULE;

		nameless->has_named_files |= image->kind == IMAGE_FILE && image->functions.count;
		if (!samples[i] || image->functions.count ||
		    !(is_kernel || image->kind == IMAGE_FILE))
			continue;

		uint32_t number = string_pool_number(&nameless->images, image->kind == IMAGE_KERNEL
										? "the kernel"
										: image->path);

		id_map_put(&nameless->samples, number)->number += samples[i];
		if (image->kind == IMAGE_FILE && !image->id.size)
			nameless->without_id = nameless->images.strings.items[number];
	}
}

static int compare_most_first(const void *left, const void *right)
{
	const struct id_entry *a = left;
	const struct id_entry *b = right;

	return COMPARE(b->number, a->number) ?: COMPARE(a->key, b->key);
}

void nameless_note(struct nameless *nameless, bool has_build_ids, struct string_list *notes)
{
	struct id_map *images = &nameless->samples;
	size_t shown = MIN(images->entries.count, MOST_NAMELESS_SHOWN);
	scoped(buffer) list = { 0 };

	vector_sort(&images->entries, compare_most_first);
	for (size_t i = 0; i < shown; i++)
		buffer_printf(&list, "%s%s", i ? ", " : "",
			      nameless->images.strings.items[images->entries.items[i].key]);
	if (images->entries.count > shown)
		buffer_printf(&list, " and %zu more", images->entries.count - shown);
	if (nameless->has_named_files && !has_build_ids)
		note_add(notes, "the recording has no build ids, so files were recognised "
				"by their inodes and times");
	if (shown)
		note_add(notes,
			 "no function names for %s: nothing here is known to be what was recorded; "
			 "%s",
			 buffer_text(&list),
			 has_build_ids ? "import with -p DIR or --root DIR to say where copies "
					 "are, or unpack a "
					 "'perf archive' into ~/.debug"
				       : "it has no build ids, which 'perf record "
					 "--buildid-mmap' always gives");
	/* Unless told otherwise, perf may list only the files that have samples of their own. */
	if (nameless->without_id && has_build_ids)
		note_add(notes,
			 "the recording has no build id for %s, so no copy can stand for it; use "
			 "'perf record --buildid-mmap'",
			 nameless->without_id);
	if (shown && nameless->has_stack_copies && has_build_ids)
		note_add(notes, "stacks are cut where they reach a missing file; only the import "
				"unwinds them, so a report's -p gives names but no callers");
}

void nameless_clear(struct nameless *nameless)
{
	string_pool_clear(&nameless->images);
	id_map_clear(&nameless->samples);
}
