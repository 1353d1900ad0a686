#include "snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#include "decode.h"
#include "description_json.h"
#include "disk.h"
#include "manifest_file.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"

bool snapshot_is_possible(int dir_fd)
{
	/* In this order, since compaction writes the manifest before it removes the journal. */
	return faccessat(dir_fd, JOURNAL_PREFIX "0", F_OK, 0) == 0 ||
	       faccessat(dir_fd, MANIFEST_NAME, F_OK, 0) == 0 || manifest_has_copy(dir_fd);
}

void snapshot_announce_writer(int dir_fd)
{
	flock(dir_fd, LOCK_SH | LOCK_NB);
}

static bool may_grow(int dir_fd, const char *name, size_t size)
{
	autoclose int fd = file_open_directory(dir_fd, ".", 0);
	struct stat status;

	return (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) ||
	       fstatat(fd, name, &status, 0) != 0 || (uint64_t)status.st_size != size;
}

static bool apply_commit(struct snapshot *snapshot, struct chunk_unpacker *unpacker,
			 const struct chunk *commit)
{
	struct cursor payload = chunk_unpack(unpacker, commit);
	owned(json_object) document = json_parse(payload.next, payload.left);

	return document && description_update(&snapshot->description, document);
}

/* Goes on past damage, since each commit describes the run in progress anew. */
static struct error *find_last_commit(struct snapshot *snapshot, int dir_fd, const char *name)
{
	struct cursor file =
		cursor_over(snapshot->journal.bytes, snapshot->journal.size, ORDER_LITTLE);
	scoped(chunk_unpacker) unpacker = { 0 };
	uint32_t version = chunk_file_version(&file);
	struct cursor start = file;
	bool damaged = !version && !file.failed;
	bool ends_with_commit = false;

	if (version > SESSION_FORMAT_VERSION)
		return explain_newer_format(version);
	snapshot->description.format_version = MAX(snapshot->description.format_version, version);
	while (file.left) {
		struct chunk chunk;
		enum chunk_status status = chunk_next(&file, &chunk);

		damaged |= status == CHUNK_CORRUPT;
		ends_with_commit = status == CHUNK_VALID && chunk.type == CHUNK_COMMIT;
		if (ends_with_commit && apply_commit(snapshot, &unpacker, &chunk))
			snapshot->committed =
				cursor_over(start.next, start.left - file.left, ORDER_LITTLE);
		else if (ends_with_commit)
			damaged = true;
	}
	if (damaged)
		note_add(&snapshot->damage, "%s is damaged", name);
	else if (!ends_with_commit)
		snapshot->journal_is_cut = !may_grow(dir_fd, name, snapshot->journal.size);
	return NULL;
}

static bool compacted_since(const struct snapshot *snapshot, int dir_fd)
{
	scoped(snapshot) now = { 0 };
	owned(error) err = manifest_load(dir_fd, &now.manifest, &now.description, &now.damage);

	return !err && now.manifest.generation != snapshot->manifest.generation;
}

struct error *snapshot_take(int dir_fd, struct snapshot *snapshot)
{
	TRY(manifest_load(dir_fd, &snapshot->manifest, &snapshot->description, &snapshot->damage));

	autofree char *name = manifest_journal_name(&snapshot->manifest);
	int errnum = disk_read(dir_fd, name, SESSION_FILE_LIMIT, &snapshot->journal);

	snapshot->has_journal = !errnum;
	if (!errnum)
		return find_last_commit(snapshot, dir_fd, name);
	if (errnum != ENOENT) {
		if (!snapshot->manifest.generation || errnum == EACCES)
			return disk_explain_unread(errnum, name, SESSION_FILE_LIMIT);
		note_error(&snapshot->damage,
			   disk_explain_unread(errnum, name, SESSION_FILE_LIMIT));
	}
	if (snapshot->manifest.generation || compacted_since(snapshot, dir_fd))
		return NULL;
	return error_set_cause(error_from_errno(ENOENT, "it is not an xperf session"),
			       "it has neither " MANIFEST_NAME " nor %s", name);
}

bool snapshot_fetch(struct snapshot *snapshot, int dir_fd, size_t first_segment)
{
	for (size_t i = first_segment; i < snapshot->manifest.segments.count; i++)
		vector_for_each(file, &snapshot->manifest.segments.items[i].files)
			file->read_errno =
				disk_read(dir_fd, file->name, file->size, &file->contents);
	manifest_check_copy(dir_fd, &snapshot->manifest, &snapshot->damage);
	return !compacted_since(snapshot, dir_fd);
}

/* Decodes what it can, and returns whether that was everything. */
static bool decode_chunks(struct decoder *decoder, struct cursor chunks)
{
	bool whole = true;

	while (chunks.left) {
		struct chunk chunk;

		whole &=
			chunk_next(&chunks, &chunk) == CHUNK_VALID && decoder_take(decoder, &chunk);
	}
	return whole;
}

static void decode_file(struct decoder *decoder, struct stored_file *file,
			struct string_list *damage)
{
	struct cursor chunks = cursor_over(file->contents.bytes, file->contents.size, ORDER_LITTLE);
	uint32_t version = chunk_file_version(&chunks);
	bool whole = version && version <= SESSION_FORMAT_VERSION;

	whole &= decode_chunks(decoder, chunks);
	if (file->read_errno)
		note_error(damage, disk_explain_unread(file->read_errno, file->name, file->size));
	else if (file->contents.size != file->size)
		string_list_add(damage, "%s has %zu bytes instead of %" PRIu64, file->name,
				file->contents.size, file->size);
	else if (!whole)
		string_list_add(damage, "%s is damaged", file->name);
	buffer_clear(&file->contents);
}

void snapshot_decode(struct snapshot *snapshot, size_t first_segment, enum session_detail detail,
		     struct profile *profile)
{
	scoped(index_list) events = { 0 };
	struct decoder fresh = {
		.profile = profile,
		.want_stacks = detail == SESSION_STACKS,
		.want_slices = detail != SESSION_TOTALS,
		.first_recording = profile->description.recordings.count,
		.first_run = profile->description.runs.count,
		.events = &events,
	};

	description_append(&profile->description, &snapshot->description, &events);
	for (size_t i = first_segment; i < snapshot->manifest.segments.count; i++) {
		scoped(decoder) decoder = fresh;

		vector_for_each(file, &snapshot->manifest.segments.items[i].files)
			decode_file(&decoder, file, &snapshot->damage);
	}

	scoped(decoder) decoder = fresh;
	autofree char *journal = manifest_journal_name(&snapshot->manifest);

	if (!decode_chunks(&decoder, snapshot->committed))
		note_add(&snapshot->damage, "%s is damaged", journal);
}

void snapshot_clear(struct snapshot *snapshot)
{
	manifest_clear(&snapshot->manifest);
	description_clear(&snapshot->description);
	buffer_clear(&snapshot->journal);
	string_list_clear(&snapshot->damage);
	*snapshot = (struct snapshot){ 0 };
}
