#include "xperf/profile/store/writer.h"

#include <errno.h>
#include <unistd.h>

#include "background_sync.h"
#include "compact.h"
#include "description_json.h"
#include "disk.h"
#include "encode.h"
#include "snapshot.h"

#define FULL_JOURNAL (16 * MIB)
#define FEWEST_TO_COMBINE 100000
/* What a count takes while it is being sorted, or once a reader has loaded it. */
#define LOADED_COUNT_BYTES (2 * sizeof(struct count))

/* How much of each table the journal has. */
struct written {
	uint32_t images;
	uint32_t contexts;
	uint32_t stacks;
	uint32_t lines;
	uint32_t tasks;
	uint32_t task_times;
	struct index_list functions; /* for each image */
	struct count_list counts; /* kept, so that compaction need not read them back */
	size_t combined_counts;
	uint64_t bytes;
	bool synced;
};

struct session_writer {
	int dir_fd;
	int journal_fd;
	uint64_t generation; /* of the manifest that the journal adds to */
	struct commit commit; /* the last; `sync` may be at work on it */
	uint64_t memory_cap;
	struct profile *profile;
	struct chunk_writer chunks;
	struct written written;
	struct background_sync sync;
	size_t first_open_recording;
	size_t first_open_run;
};

/* The journal takes a sixth of the cap at most, and the segment that it joins as much again. */
static uint64_t table_budget(const struct session_writer *writer)
{
	return writer->memory_cap / 6;
}

static struct error *compact(struct session_writer *writer, bool durable, struct profile *profile,
			     struct count_list *journaled)
{
	struct compaction how = { .merge_below_bytes = table_budget(writer),
				  .durable = durable,
				  .journaled = journaled };

	commit_clear(&writer->commit);
	TRY(compact_session(writer->dir_fd, how, profile, &writer->commit));
	writer->generation = writer->commit.manifest.generation;
	return NULL;
}

static struct error *resume(struct session_writer *writer)
{
	scoped(snapshot) snapshot = { 0 };
	owned(error) err = snapshot_take(writer->dir_fd, &snapshot);

	if (err)
		return error_errno(err) == ENOENT ? NULL : take(err);
	writer->generation = snapshot.manifest.generation;
	/* A journal has a numbering of its own, so one left by a crash cannot be continued. */
	if (snapshot.has_journal || snapshot.damage.count) {
		owned(profile) left = profile_new();

		TRY(compact(writer, true, left, NULL));
		TRY(commit_run(&writer->commit));
	}
	writer->profile->description = snapshot.description;
	snapshot.description = (struct description){ 0 };
	writer->first_open_recording = writer->profile->description.recordings.count;
	writer->first_open_run = writer->profile->description.runs.count;
	return NULL;
}

struct error *session_writer_open(int dir_fd, uint64_t memory_cap, struct session_writer **writer)
{
	owned(session_writer) opened = xmalloc(sizeof(*opened));

	*opened = (struct session_writer){
		.dir_fd = dir_fd,
		.journal_fd = -1,
		.memory_cap = memory_cap,
		.profile = profile_new(),
		.chunks.is_temporary = true,
	};
	TRY(resume(opened));
	snapshot_announce_writer(dir_fd);
	*writer = take(opened);
	return NULL;
}

static void close_journal(struct session_writer *writer)
{
	cleanup_descriptor(&writer->journal_fd);
	writer->journal_fd = -1;
	index_list_clear(&writer->written.functions);
	count_list_clear(&writer->written.counts);
	writer->written = (struct written){ 0 };
	chunk_writer_clear(&writer->chunks);
}

void session_writer_free(struct session_writer *writer)
{
	if (!writer)
		return;
	error_free(background_sync_wait(&writer->sync));
	commit_clear(&writer->commit);
	close_journal(writer);
	profile_free(writer->profile);
	close(writer->dir_fd);
	free(writer);
}

struct profile *session_writer_profile(struct session_writer *writer)
{
	return writer->profile;
}

/* Lists the rows from *done up to `count`, which becomes *done. */
static struct index_list new_rows(uint32_t *done, size_t count)
{
	struct index_list rows = { 0 };

	for (; *done < count; ++*done)
		vector_push(&rows, *done);
	return rows;
}

static struct row_range new_range(uint32_t *done, size_t count)
{
	struct row_range rows = { *done, count };

	*done = count;
	return rows;
}

static void encode_new_rows(struct session_writer *writer)
{
	const struct profile *profile = writer->profile;
	struct written *written = &writer->written;
	scoped(index_list) images = new_rows(&written->images, profile->images.count);
	scoped(index_list) contexts = new_rows(&written->contexts, profile->contexts.count);
	scoped(index_list) tasks = new_rows(&written->tasks, profile->tasks.count);
	scoped(index_list) counts = new_rows(&(uint32_t){ 0 }, profile->counts.count);

	encode_images(&writer->chunks, profile, &images);
	encode_contexts(&writer->chunks, profile, &contexts);
	for (uint32_t image = 0; image < profile->images.count; image++) {
		if (image == written->functions.count)
			vector_push(&written->functions, 0);

		struct row_range rows = new_range(&written->functions.items[image],
						  profile->images.items[image].functions.count);

		if (rows.first < rows.end)
			encode_functions(&writer->chunks, profile, image, rows);
	}
	encode_lines(&writer->chunks, profile, new_range(&written->lines, profile->lines.count));
	encode_tasks(&writer->chunks, profile, &tasks);
	encode_task_times(&writer->chunks, profile,
			  new_range(&written->task_times, profile->task_times.count));
	/* The empty stack is not stored. */
	written->stacks = MAX(written->stacks, 1);
	encode_stacks(&writer->chunks, profile, new_range(&written->stacks, profile->stacks.count));
	encode_counts(&writer->chunks, profile, &counts);
}

/* Adding up whenever they have doubled keeps memory in step with the distinct stacks. */
static void keep_counts(struct session_writer *writer)
{
	struct written *written = &writer->written;

	count_list_take(&written->counts, writer->profile);
	if (written->counts.count < MAX(2 * written->combined_counts, FEWEST_TO_COMBINE))
		return;
	count_list_combine(&written->counts, writer->profile);
	written->combined_counts = written->counts.count;
}

static void encode_commit(struct session_writer *writer)
{
	const struct description *description = &writer->profile->description;
	owned(json_object) document = json_new();

	description_to_json(description, writer->first_open_recording, writer->first_open_run,
			    document);

	const char *text = json_text(document, false);

	chunk_writer_put(&writer->chunks, CHUNK_COMMIT, text, strlen(text));
	writer->first_open_recording = MAX(description->recordings.count, 1) - 1;
	writer->first_open_run = MAX(description->runs.count, 1) - 1;
}

struct error *session_writer_checkpoint(struct session_writer *writer, bool durable)
{
	struct buffer *bytes = &writer->chunks.out;

	bytes->size = 0;
	if (writer->journal_fd < 0) {
		autofree char *name = manifest_journal_name(
			&(struct manifest){ .generation = writer->generation });

		/* A commit that is under way would remove the new journal. */
		TRY(background_sync_wait(&writer->sync));
		TRY(disk_create(writer->dir_fd, name, &writer->journal_fd));
		chunk_writer_start_file(&writer->chunks);
	}
	encode_new_rows(writer);
	encode_commit(writer);
	keep_counts(writer);
	TRY(disk_write(writer->journal_fd, "journal", bytes->bytes, bytes->size));
	writer->written.bytes += bytes->size;
	if (durable || !background_sync_is_busy(&writer->sync))
		TRY(background_sync_wait(&writer->sync));
	if (!durable)
		return NULL;
	if (!writer->written.synced)
		TRY(disk_sync(writer->dir_fd, "directory"));
	writer->written.synced = true;
	return disk_sync(writer->journal_fd, "journal");
}

struct error *session_writer_start_sync(struct session_writer *writer, int parent_fd)
{
	const int fds[] = { writer->journal_fd, writer->dir_fd, parent_fd };

	if (background_sync_is_busy(&writer->sync))
		return NULL;
	TRY(background_sync_wait(&writer->sync));
	background_sync_start(&writer->sync, fds,
			      writer->written.synced ? 1 : 2 + (parent_fd >= 0));
	writer->written.synced = true;
	return NULL;
}

bool session_writer_is_full(const struct session_writer *writer)
{
	uint64_t loaded_bytes = profile_memory_bytes(writer->profile) +
				writer->written.counts.count * LOADED_COUNT_BYTES;

	return writer->written.bytes >= FULL_JOURNAL || loaded_bytes >= table_budget(writer);
}

static struct error *write_segment(struct session_writer *writer, bool durable)
{
	TRY(background_sync_wait(&writer->sync));

	scoped(count_list) journaled = writer->written.counts;

	durable |= writer->written.synced;
	writer->written.counts = (struct count_list){ 0 };
	close_journal(writer);
	return compact(writer, durable, writer->profile, &journaled);
}

struct error *session_writer_finish(struct session_writer *writer)
{
	return write_segment(writer, false) ?: commit_run(&writer->commit);
}

struct profile *session_writer_whole(struct session_writer *writer)
{
	return writer->commit.manifest.segments.count == 1 ? writer->profile : NULL;
}

struct error *session_writer_start_compaction(struct session_writer *writer, bool durable)
{
	struct error *err = write_segment(writer, durable);

	profile_clear_tables(writer->profile);
	if (!err)
		background_sync_commit(&writer->sync, &writer->commit);
	return err;
}

bool session_writer_is_compacting(const struct session_writer *writer)
{
	return writer->journal_fd < 0 && background_sync_is_busy(&writer->sync);
}

struct error *session_writer_compact(struct session_writer *writer)
{
	return session_writer_start_compaction(writer, false)
		       ?: background_sync_wait(&writer->sync);
}
