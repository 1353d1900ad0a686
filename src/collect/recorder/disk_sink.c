#include "xperf/collect/recorder/disk_sink.h"

#include "xperf/base/clock.h"
#include "xperf/profile/store/store.h"
#include "xperf/profile/store/writer.h"

/* A checkpoint survives a crash of ours at once, and a power cut once it has been synced. */
#define SYNC_NS (5 * NS_PER_SECOND)

struct disk_sink {
	struct sink base;
	struct disk_options options;
	struct session_store *store; /* NULL for a rank */
	struct session_writer *writer;
	bool is_staged;
	bool was_published;
	char *rotated_name; /* for the last session, once the next is published */
	uint64_t sync_due_ns;
};

static bool is_full(const struct sink *sink)
{
	return session_writer_is_full(((const struct disk_sink *)sink)->writer);
}

static struct error *checkpoint(struct sink *sink, bool durable)
{
	struct disk_sink *disk = (struct disk_sink *)sink;
	uint64_t now_ns = clock_monotonic_ns();
	bool is_finished = vector_last(&sink->profile->description.recordings)->finished;
	/* A compaction follows the last checkpoint, and one that finds the tables full. */
	bool is_routine = !is_finished && !is_full(sink);
	bool is_sync_due = now_ns >= disk->sync_due_ns && is_routine;

	if (disk->options.is_repeatable)
		return session_writer_checkpoint(disk->writer, false);
	/* Folding must not wait for a slow disk. The counts stay for the next checkpoint. */
	if (is_routine && !durable && session_writer_is_compacting(disk->writer))
		return NULL;
	if (durable || is_sync_due)
		disk->sync_due_ns = now_ns + SYNC_NS;
	if (durable && disk->store)
		TRY(session_store_sync(disk->store));
	TRY(session_writer_checkpoint(disk->writer, durable));
	if (is_sync_due && !durable)
		return session_writer_start_sync(disk->writer, disk_sink_directory(disk));
	return NULL;
}

static struct error *make_room(struct sink *sink)
{
	struct disk_sink *disk = (struct disk_sink *)sink;

	return disk->options.is_repeatable ? session_writer_compact(disk->writer)
					   : session_writer_start_compaction(disk->writer, true);
}

static struct error *finish(struct sink *sink)
{
	return session_writer_finish(((struct disk_sink *)sink)->writer);
}

/* Adds to "current" if `append` and there is one; else stages a new session. */
static struct error *open_session(struct disk_sink *disk, bool append)
{
	int dir_fd = -1;

	session_writer_free(take(disk->writer));
	if (disk->options.place)
		TRY(rank_place_open(disk->options.place, &dir_fd));
	else if (append)
		TRY(session_store_current(disk->store, &dir_fd));
	disk->is_staged = dir_fd < 0;
	if (disk->is_staged)
		TRY(session_store_stage(disk->store, &dir_fd));
	TRY(session_writer_open(dir_fd, disk->options.memory_cap, &disk->writer));
	disk->base.profile = session_writer_profile(disk->writer);
	return NULL;
}

struct error *disk_sink_open(const struct disk_options *options, struct disk_sink **disk)
{
	static const struct sink_type type = { is_full, checkpoint, make_room, finish };
	struct disk_sink *made = xmalloc(sizeof(*made));

	*made = (struct disk_sink){ .base.type = &type, .options = *options };

	struct error *err =
		options->place ? NULL : session_store_open(options->session_dir, &made->store);

	err = err ?: open_session(made, options->append);
	if (err)
		disk_sink_free(take(made));
	*disk = made;
	return err;
}

void disk_sink_free(struct disk_sink *disk)
{
	if (!disk)
		return;
	session_writer_free(disk->writer);
	session_store_free(disk->store);
	free(disk->rotated_name);
	free(disk);
}

struct sink *disk_sink_base(struct disk_sink *disk)
{
	return &disk->base;
}

struct error *disk_sink_test(struct disk_sink *disk)
{
	return disk->is_staged ? session_writer_checkpoint(disk->writer, false) : NULL;
}

struct error *disk_sink_publish(struct disk_sink *disk)
{
	autofree char *rotated = take(disk->rotated_name);

	if (!disk->was_published)
		disk->sync_due_ns = clock_monotonic_ns() + SYNC_NS;
	disk->was_published = true;
	/* Nothing hides a rank's session, so it must be whole from the moment that it is seen. */
	if (disk->options.place)
		return session_writer_checkpoint(disk->writer, false);
	if (disk->is_staged)
		TRY(session_store_promote(disk->store, rotated ?: "previous"));
	if (rotated && disk->options.keep)
		session_store_prune(disk->store, disk->options.keep);
	return NULL;
}

struct error *disk_sink_next_session(struct disk_sink *disk)
{
	const struct recording *last = vector_last(&disk->base.profile->description.recordings);

	disk->rotated_name = session_store_rotated_name(disk->store, last->start_unix_ns);
	return open_session(disk, false);
}

struct profile *disk_sink_whole_profile(const struct disk_sink *disk)
{
	return session_writer_whole(disk->writer);
}

int disk_sink_directory(const struct disk_sink *disk)
{
	return disk->store ? session_store_fd(disk->store) : -1;
}
