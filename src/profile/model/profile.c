#include "xperf/profile/model/profile.h"

#include <string.h>

#include "xperf/base/bisect.h"
#include "xperf/base/prefetch.h"

#define LOOKUP_BATCH 32 /* more misses than this cannot overlap */

static void plant_root(struct profile *profile)
{
	vector_push(&profile->stacks, (struct stack_node){ .frame = NO_INDEX });
	vector_push(&profile->labels, (struct label){ 0 });
}

struct profile *profile_new(void)
{
	struct profile *profile = xcalloc(1, sizeof(*profile));

	plant_root(profile);
	return profile;
}

void profile_clear_counts(struct profile *profile)
{
	vector_clear(&profile->counts);
	hash_index_clear(&profile->count_index);
	vector_clear(&profile->arcs);
	hash_index_clear(&profile->arc_index);
}

void profile_clear_tables(struct profile *profile)
{
	profile_clear_counts(profile);
	vector_for_each(image, &profile->images)
		vector_clear(&image->functions);
	vector_clear(&profile->images);
	vector_clear(&profile->frames);
	vector_clear(&profile->stacks);
	vector_clear(&profile->contexts);
	vector_clear(&profile->labels);
	vector_clear(&profile->lines);
	vector_clear(&profile->tasks);
	vector_clear(&profile->task_times);
	profile->lines_sorted = 0;
	hash_index_clear(&profile->label_index);
	hash_index_clear(&profile->task_index);
	hash_index_clear(&profile->image_index);
	hash_index_clear(&profile->frame_index);
	hash_index_clear(&profile->stack_index);
	hash_index_clear(&profile->context_index);
	string_pool_clear(&profile->strings);
	plant_root(profile);
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	profile_clear_tables(profile);
	vector_clear(&profile->stacks);
	vector_clear(&profile->labels);
	description_clear(&profile->description);
	string_list_clear(&profile->damage);
	free(profile);
}

static uint64_t pair(uint32_t high, uint32_t low)
{
	return (uint64_t)high << 32 | low;
}

static uint32_t intern_image(struct profile *profile, struct image image)
{
	image.path = string_pool_keep(&profile->strings, image.path);

	uint64_t hash = hash_mix(hash_bytes(image.id.bytes, image.id.size), (uintptr_t)image.path);

	hash = hash_mix(hash, image.mtime_s);
	hash_index_for_each(row, &profile->image_index, hash) {
		const struct image *known = &profile->images.items[row];

		if (known->path == image.path && known->kind == image.kind &&
		    known->mtime_s == image.mtime_s &&
		    memcmp(&known->id, &image.id, sizeof(image.id)) == 0)
			return row;
	}
	hash_index_add(&profile->image_index, hash, profile->images.count);
	vector_push(&profile->images, image);
	return profile->images.count - 1;
}

uint32_t profile_image(struct profile *profile, enum image_kind kind, const char *path,
		       const struct binary_id *id)
{
	struct image image = { .path = path, .kind = kind };

	if (id)
		image.id = *id;
	return intern_image(profile, image);
}

uint32_t profile_dated_image(struct profile *profile, enum image_kind kind, const char *path,
			     uint64_t mtime_s)
{
	return intern_image(profile,
			    (struct image){ .path = path, .mtime_s = mtime_s, .kind = kind });
}

/* Has the processor fetch the first slot of each search, and then the row that this names. */
static void prefetch_rows(const struct hash_index *index, const uint32_t *hashes, size_t count,
			  const void *rows, size_t row_size)
{
	for (size_t i = 0; i < count && index->capacity; i++)
		prefetch(&index->slots[hashes[i] & (index->capacity - 1)]);
	for (size_t i = 0; i < count && index->capacity; i++) {
		uint32_t row = index->slots[hashes[i] & (index->capacity - 1)].row_plus_one;

		prefetch((const char *)rows + (row - (row > 0)) * row_size);
	}
}

static uint32_t hash_frame(uint32_t image, uint64_t file_offset)
{
	return (uint32_t)hash_mix(pair(image, 0), file_offset);
}

void profile_expect_frames(const struct profile *profile, const struct frame *frames, size_t count)
{
	uint32_t hashes[LOOKUP_BATCH];

	count = MIN(count, LOOKUP_BATCH);
	for (size_t i = 0; i < count; i++)
		hashes[i] = hash_frame(frames[i].image, frames[i].file_offset);
	prefetch_rows(&profile->frame_index, hashes, count, profile->frames.items, sizeof(*frames));
}

uint32_t profile_frame(struct profile *profile, uint32_t image, uint64_t file_offset)
{
	uint32_t hash = hash_frame(image, file_offset);

	hash_index_for_each(row, &profile->frame_index, hash) {
		const struct frame *known = &profile->frames.items[row];

		if (known->file_offset == file_offset && known->image == image)
			return row;
	}
	hash_index_add(&profile->frame_index, hash, profile->frames.count);
	vector_push(&profile->frames, (struct frame){ .file_offset = file_offset, .image = image });
	return profile->frames.count - 1;
}

static bool is_node(const struct profile *profile, uint32_t row, uint32_t caller, uint32_t frame)
{
	return profile->stacks.items[row].caller == caller &&
	       profile->stacks.items[row].frame == frame;
}

/* Most nodes directly follow their caller. Those are found there, and stay out of the index. */
uint32_t profile_stack(struct profile *profile, uint32_t caller, uint32_t frame)
{
	uint32_t next = caller + 1;

	if (next < profile->stacks.count) {
		uint64_t hash = hash_mix(0, pair(caller, frame));

		if (is_node(profile, next, caller, frame))
			return next;
		hash_index_for_each(row, &profile->stack_index, hash)
			if (is_node(profile, row, caller, frame))
				return row;
		hash_index_add(&profile->stack_index, hash, profile->stacks.count);
	}
	vector_push(&profile->stacks, (struct stack_node){ .caller = caller, .frame = frame });
	return profile->stacks.count - 1;
}

uint32_t profile_label(struct profile *profile, uint32_t rest, const char *key, const char *value)
{
	struct label label = { rest, string_pool_keep(&profile->strings, key),
			       string_pool_keep(&profile->strings, value) };
	uint64_t hash = hash_mix(hash_mix(rest, (uintptr_t)label.key), (uintptr_t)label.value);

	hash_index_for_each(row, &profile->label_index, hash) {
		const struct label *known = &profile->labels.items[row];

		if (known->rest == rest && known->key == label.key && known->value == label.value)
			return row;
	}
	hash_index_add(&profile->label_index, hash, profile->labels.count);
	vector_push(&profile->labels, label);
	return profile->labels.count - 1;
}

const char *profile_label_value(const struct profile *profile, uint32_t labels, const char *key)
{
	for (; labels != NO_LABELS; labels = profile->labels.items[labels].rest)
		if (strcmp(profile->labels.items[labels].key, key) == 0)
			return profile->labels.items[labels].value;
	return NULL;
}

static bool same_context(const struct context *a, const struct context *b)
{
	return a->thread_name == b->thread_name && a->run == b->run && a->event == b->event &&
	       a->application == b->application && a->quality == b->quality && a->pid == b->pid &&
	       a->tid == b->tid && a->cpu == b->cpu && a->labels == b->labels;
}

uint32_t profile_context(struct profile *profile, const struct context *context)
{
	struct context key = *context;

	key.thread_name =
		string_pool_keep(&profile->strings, key.thread_name ? key.thread_name : "");

	uint64_t hash = hash_mix((uintptr_t)key.thread_name, pair(key.run, key.event));

	hash = hash_mix(hash, pair(key.application, key.labels << 2 | key.quality));
	hash = hash_mix(hash, pair(key.tid, key.cpu));
	hash_index_for_each(row, &profile->context_index, hash)
		if (same_context(&profile->contexts.items[row], &key))
			return row;
	hash_index_add(&profile->context_index, hash, profile->contexts.count);
	vector_push(&profile->contexts, key);
	return profile->contexts.count - 1;
}

static uint32_t hash_count(const struct count *count)
{
	return (uint32_t)hash_mix(hash_mix(pair(count->context, 0), count->slice_start_ms),
				  pair(count->frame, count->callers));
}

static inline void add_count(struct profile *profile, const struct count *count, uint32_t hash)
{

	hash_index_for_each(row, &profile->count_index, hash) {
		struct count *known = &profile->counts.items[row];

		if (known->frame == count->frame && known->callers == count->callers &&
		    known->context == count->context &&
		    known->slice_start_ms == count->slice_start_ms) {
			known->samples += count->samples;
			known->weight += count->weight;
			return;
		}
	}
	hash_index_add(&profile->count_index, hash, profile->counts.count);
	vector_push(&profile->counts, *count);
}

void profile_count(struct profile *profile, const struct count *count)
{
	add_count(profile, count, hash_count(count));
}

void profile_count_all(struct profile *profile, const struct count *counts, size_t count)
{
	for (size_t batch; (batch = MIN(count, LOOKUP_BATCH)); counts += batch, count -= batch) {
		uint32_t hashes[LOOKUP_BATCH];

		for (size_t i = 0; i < batch; i++)
			hashes[i] = hash_count(&counts[i]);
		prefetch_rows(&profile->count_index, hashes, batch, profile->counts.items,
			      sizeof(*counts));
		for (size_t i = 0; i < batch; i++)
			add_count(profile, &counts[i], hashes[i]);
	}
}

void profile_arc(struct profile *profile, const struct arc *arc)
{
	uint64_t hash = hash_mix(pair(arc->context, 0), pair(arc->caller, arc->callee));

	hash_index_for_each(row, &profile->arc_index, hash) {
		struct arc *known = &profile->arcs.items[row];

		if (known->caller == arc->caller && known->callee == arc->callee &&
		    known->context == arc->context) {
			known->samples += arc->samples;
			known->weight += arc->weight;
			return;
		}
	}
	hash_index_add(&profile->arc_index, hash, profile->arcs.count);
	vector_push(&profile->arcs, *arc);
}

void profile_add_function(struct profile *profile, uint32_t image, const struct function *function)
{
	struct function *copy = vector_push(&profile->images.items[image].functions, *function);

	copy->name = string_pool_keep(&profile->strings, copy->name);
}

/* The winner comes first among those with one start, whatever order they were added in. */
static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left;
	const struct function *b = right;

	if (a->file_offset != b->file_offset)
		return COMPARE(a->file_offset, b->file_offset);
	if (!a->name != !b->name)
		return a->name ? -1 : 1;
	if (a->size != b->size)
		return COMPARE(b->size, a->size);
	return a->name == b->name ? 0 : strcmp(a->name, b->name);
}

void profile_sort_functions(struct profile *profile, uint32_t image)
{
	struct image *owner = &profile->images.items[image];
	size_t kept = 0;

	if (owner->functions_sorted == owner->functions.count)
		return;
	vector_sort(&owner->functions, compare_functions);
	vector_for_each(function, &owner->functions)
		if (!kept || owner->functions.items[kept - 1].file_offset != function->file_offset)
			owner->functions.items[kept++] = *function;
	owner->functions.count = owner->functions_sorted = kept;
}

/* Frames mostly come in order of offset, so the last function found is tried first. */
static const struct function *function_again(const struct image *image, uint64_t file_offset)
{
	if (image->function_last_found + 1 >= image->functions.count)
		return NULL;

	const struct function *last = &image->functions.items[image->function_last_found];

	return last->file_offset <= file_offset && file_offset < last[1].file_offset ? last : NULL;
}

static const struct function *function_below(struct image *image, uint64_t file_offset)
{
	size_t low = bisect(i, image->functions.count,
			    image->functions.items[i].file_offset <= file_offset);

	if (!low)
		return NULL;
	image->function_last_found = low - 1;
	return &image->functions.items[low - 1];
}

const struct function *profile_function_at(struct profile *profile, uint32_t image,
					   uint64_t file_offset)
{
	struct image *owner = &profile->images.items[image];

	profile_sort_functions(profile, image);

	const struct function *function =
		function_again(owner, file_offset) ?: function_below(owner, file_offset);

	return function && file_offset - function->file_offset < function->size ? function : NULL;
}

#define TABLE_BYTES(vector, index) \
	((vector).capacity * sizeof(*(vector).items) + (index).capacity * sizeof(struct hash_slot))

size_t profile_memory_bytes(const struct profile *profile)
{
	size_t bytes = TABLE_BYTES(profile->images, profile->image_index) +
		       TABLE_BYTES(profile->frames, profile->frame_index) +
		       TABLE_BYTES(profile->stacks, profile->stack_index) +
		       TABLE_BYTES(profile->contexts, profile->context_index) +
		       TABLE_BYTES(profile->counts, profile->count_index) +
		       TABLE_BYTES(profile->arcs, profile->arc_index) +
		       TABLE_BYTES(profile->labels, profile->label_index) +
		       TABLE_BYTES(profile->tasks, profile->task_index) +
		       profile->lines.capacity * sizeof(struct stored_line) +
		       profile->task_times.capacity * sizeof(struct task_time) +
		       TABLE_BYTES(profile->strings.strings, profile->strings.index) +
		       profile->strings.text_bytes;

	vector_for_each(image, &profile->images)
		bytes += image->functions.capacity * sizeof(struct function);
	return bytes;
}
