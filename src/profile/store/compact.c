#include "compact.h"

#include <ctype.h>
#include <inttypes.h>

#include "disk.h"
#include "encode.h"
#include "snapshot.h"
#include "xperf/base/bisect.h"
#include "xperf/base/id_map.h"
#include "xperf/base/text.h"
#include "xperf/profile/model/lines.h"
#include "xperf/profile/model/tasks.h"
#include "xperf/profile/store/writer.h"

enum {
	LONGEST_STEM = 64
};

/* The images with one id, such as copies of a program, and the counts that fell in them. */
struct binary {
	struct index_list images;
	struct index_list counts;
};

struct segment_writer {
	int dir_fd;
	uint64_t generation;
	struct profile *profile;
	struct segment *segment;
	struct chunk_writer chunks;
	struct string_pool ids;
	VECTOR(struct binary) binaries; /* numbered as in `ids` */
};

static void segment_writer_clear(struct segment_writer *writer)
{
	vector_for_each(binary, &writer->binaries) {
		index_list_clear(&binary->images);
		index_list_clear(&binary->counts);
	}
	vector_clear(&writer->binaries);
	string_pool_clear(&writer->ids);
	chunk_writer_clear(&writer->chunks);
}

static char *id_text(const struct image *image)
{
	if (image->id.size)
		return text_hex(image->id.bytes, image->id.size);
	return xasprintf("%016" PRIx64, hash_text(image->path));
}

static void group_by_binary(struct segment_writer *writer)
{
	const struct profile *profile = writer->profile;
	autofree uint32_t *binary_of = xcalloc(profile->images.count, sizeof(*binary_of));

	for (uint32_t image = 0; image < profile->images.count; image++) {
		autofree char *id = id_text(&profile->images.items[image]);

		binary_of[image] = string_pool_number(&writer->ids, id);
		if (binary_of[image] == writer->binaries.count)
			vector_push(&writer->binaries, (struct binary){ 0 });
		vector_push(&writer->binaries.items[binary_of[image]].images, image);
	}
	for (uint32_t count = 0; writer->binaries.count && count < profile->counts.count; count++) {
		uint32_t image = profile->frames.items[profile->counts.items[count].frame].image;

		vector_push(&writer->binaries.items[binary_of[image]].counts, count);
	}
}

/* Stores the chunks collected so far. Takes `name`. */
static struct error *store(struct segment_writer *writer, char *name)
{
	const struct buffer *bytes = &writer->chunks.out;

	vector_push(&writer->segment->files,
		    (struct stored_file){ .name = name, .size = bytes->size });
	return disk_store(writer->dir_fd, name, bytes->bytes, bytes->size, false);
}

static void add_once(struct index_list *rows, struct id_map *seen, uint32_t row)
{
	if (!id_map_put(seen, row)->number++)
		vector_push(rows, row);
}

static struct error *write_stack_table(struct segment_writer *writer)
{
	const struct profile *profile = writer->profile;
	scoped(index_list) images = { 0 };

	if (profile->stacks.count == 1)
		return NULL;
	for (uint32_t image = 0; image < profile->images.count; image++)
		vector_push(&images, image);
	chunk_writer_start_file(&writer->chunks);
	encode_images(&writer->chunks, profile, &images);
	encode_stacks(&writer->chunks, profile, (struct row_range){ 1, profile->stacks.count });
	return store(writer, xasprintf("%" PRIu64 STACKS_SUFFIX, writer->generation));
}

/* A task is stored only if some time is its own. */
static struct error *write_task_table(struct segment_writer *writer)
{
	struct profile *profile = writer->profile;
	scoped(index_list) tasks = { 0 };

	if (!profile->task_times.count)
		return NULL;
	task_times_combine(profile, TASK_TIME_BUDGET);
	vector_for_each(time, &profile->task_times)
		if (!tasks.count || *vector_last(&tasks) != time->task)
			vector_push(&tasks, time->task);
	chunk_writer_start_file(&writer->chunks);
	encode_tasks(&writer->chunks, profile, &tasks);
	encode_task_times(&writer->chunks, profile,
			  (struct row_range){ 0, profile->task_times.count });
	return store(writer, xasprintf("%" PRIu64 TASKS_SUFFIX, writer->generation));
}

/* They must be sorted. */
static struct row_range lines_of(const struct profile *profile, uint32_t image)
{
	const struct stored_line *lines = profile->lines.items;

	return (struct row_range){ bisect(i, profile->lines.count, lines[i].image < image),
				   bisect(i, profile->lines.count, lines[i].image <= image) };
}

/* The name is only a label for people, so anything odd in it is dropped. */
static char *sample_file_name(const struct image *image, uint64_t generation)
{
	autofree char *id = id_text(image);
	scoped(buffer) stem = { 0 };

	for (const char *next = path_base_name(image->path); *next && stem.size < LONGEST_STEM;
	     next++)
		if (isalnum((unsigned char)*next) || (stem.size && strchr("+-._", *next)))
			buffer_put_u8(&stem, *next);
	return xasprintf("%s.%s.%" PRIu64 SAMPLES_SUFFIX, stem.size ? buffer_text(&stem) : "image",
			 id, generation);
}

/* The file repeats the images and contexts that it needs, so damage to others leaves it readable.
 */
static struct error *write_sample_file(struct segment_writer *writer, struct binary *binary)
{
	struct profile *profile = writer->profile;
	scoped(index_list) images = { 0 };
	scoped(index_list) contexts = { 0 };
	scoped(id_map) seen_images = { 0 };
	scoped(id_map) seen_contexts = { 0 };
	size_t names = 0;

	vector_for_each(image, &binary->images) {
		add_once(&images, &seen_images, *image);
		profile_sort_functions(profile, *image);
		names += profile->images.items[*image].functions.count +
			 lines_of(profile, *image).end - lines_of(profile, *image).first;
	}
	if (!names && !binary->counts.count)
		return NULL;
	vector_for_each(count, &binary->counts)
		add_once(&contexts, &seen_contexts, profile->counts.items[*count].context);
	vector_for_each(context, &contexts)
		add_once(&images, &seen_images, profile->contexts.items[*context].application);

	chunk_writer_start_file(&writer->chunks);
	encode_images(&writer->chunks, profile, &images);
	encode_contexts(&writer->chunks, profile, &contexts);
	vector_for_each(image, &binary->images)
		encode_functions(
			&writer->chunks, profile, *image,
			(struct row_range){ 0, profile->images.items[*image].functions.count });
	vector_for_each(image, &binary->images)
		encode_lines(&writer->chunks, profile, lines_of(profile, *image));
	encode_counts(&writer->chunks, profile, &binary->counts);
	return store(writer, sample_file_name(&profile->images.items[binary->images.items[0]],
					      writer->generation));
}

/* The profile gets them all, in order. Its index of counts is then empty. */
static void combine_counts(struct profile *profile, struct count_list *earlier)
{
	count_list_take(earlier, profile);
	count_list_combine(earlier, profile);
	profile->counts.count = earlier->count;
	profile->counts.capacity = earlier->capacity;
	profile->counts.items = take(earlier->items);
	count_list_clear(earlier);
}

static struct error *write_segment(int dir_fd, struct profile *profile, struct manifest *manifest)
{
	scoped(segment_writer) writer = {
		.dir_fd = dir_fd,
		.generation = manifest->generation,
		.profile = profile,
		.segment = vector_push(
			&manifest->segments,
			(struct segment){ .memory_bytes = profile_memory_bytes(profile) +
							  profile->counts.count * 2 *
								  sizeof(struct hash_slot) }),
	};

	TRY(write_stack_table(&writer));
	TRY(write_task_table(&writer));
	profile_sort_lines(profile);
	group_by_binary(&writer);
	vector_for_each(binary, &writer.binaries)
		TRY(write_sample_file(&writer, binary));
	return NULL;
}

static struct error *prepare(struct profile *profile, struct commit *commit)
{
	struct error *err = write_segment(commit->dir_fd, profile, &commit->manifest);

	if (err)
		commit_abandon(commit);
	else
		commit->text = manifest_format(&commit->manifest, &profile->description);
	return err;
}

/* The writer's description is the snapshot's already, and others hold pointers into it. */
static void add_to_tables(struct snapshot *snapshot, size_t first_segment, struct profile *profile)
{
	struct description own = profile->description;

	profile->description = (struct description){ 0 };
	snapshot->committed.left = 0;
	snapshot_decode(snapshot, first_segment, SESSION_STACKS, profile);
	description_clear(&profile->description);
	profile->description = own;
}

/* Loads what is not in memory of the journal, and the last segment if that is small, which it takes
 * off the manifest. */
static struct error *load(int dir_fd, const struct compaction *how, struct snapshot *snapshot,
			  struct profile *profile)
{
	struct manifest *manifest = &snapshot->manifest;

	TRY(snapshot_take(dir_fd, snapshot));

	bool merged = manifest->segments.count &&
		      vector_last(&manifest->segments)->memory_bytes < how->merge_below_bytes;

	size_t first = manifest->segments.count - merged;

	snapshot_fetch(snapshot, dir_fd, first);
	if (how->journaled)
		add_to_tables(snapshot, first, profile);
	else
		snapshot_decode(snapshot, first, SESSION_STACKS, profile);
	buffer_clear(&snapshot->journal);
	/* Rewriting would hide the damage, and destroy what might yet be saved. */
	if (snapshot->damage.count)
		return error_set_remedy(
			error_set_cause(error_new("cannot add to a damaged session"), "%s",
					snapshot->damage.items[0]),
			"record without --append");
	if (merged)
		segment_clear(&manifest->segments.items[--manifest->segments.count]);
	return NULL;
}

struct error *compact_session(int dir_fd, struct compaction how, struct profile *profile,
			      struct commit *commit)
{
	scoped(snapshot) snapshot = { 0 };

	TRY(load(dir_fd, &how, &snapshot, profile));
	combine_counts(profile, how.journaled ?: &(struct count_list){ 0 });

	/* A recording too short to have been synced has nothing to lose, and ends sooner unsynced.
	 */
	*commit = (struct commit){ .dir_fd = dir_fd,
				   .durable = how.durable || snapshot.manifest.generation,
				   .manifest = snapshot.manifest };
	snapshot.manifest = (struct manifest){ 0 };
	commit->manifest.generation++;
	return prepare(profile, commit);
}

struct error *session_write(int dir_fd, struct profile *profile)
{
	scoped(commit) commit = { .dir_fd = dir_fd, .durable = true, .manifest.generation = 1 };

	combine_counts(profile, &(struct count_list){ 0 });
	return prepare(profile, &commit) ?: commit_run(&commit);
}
