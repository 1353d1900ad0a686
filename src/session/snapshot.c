#include "snapshot.h"

#include <errno.h>
#include <inttypes.h>

#include "description_json.h"
#include "tables.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"

/* Returns 0 or an errno. */
static int read_file(int dir_fd, const char *name, struct buffer *contents)
{
	autoclose int fd = file_open_regular(dir_fd, name, 0);

	return fd >= 0 && file_read_all(fd, SESSION_FILE_LIMIT, contents) ? 0 : errno;
}

static bool apply_commit(struct snapshot *snapshot, struct chunk_unpacker *unpacker,
			 const struct chunk *commit)
{
	struct cursor payload = chunk_unpack(unpacker, commit);
	owned(json_object) document = json_parse(payload.next, payload.left);

	return document && description_update(&snapshot->description, document);
}

/* A chunk that is cut short is a write that has not ended, or never will: no damage. */
static struct error *find_last_commit(struct snapshot *snapshot, const char *name)
{
	struct cursor file =
		cursor_over(snapshot->journal.bytes, snapshot->journal.size, ORDER_LITTLE);
	scoped(chunk_unpacker) unpacker = { 0 };
	uint32_t version = chunk_file_version(&file);
	struct cursor start = file;
	bool damaged = !version && !file.failed;

	if (version > SESSION_FORMAT_VERSION)
		return explain_newer_format(version);
	while (file.left && !damaged) {
		struct chunk chunk;
		enum chunk_status status = chunk_next(&file, &chunk);

		damaged = status == CHUNK_CORRUPT;
		if (status != CHUNK_VALID || chunk.type != CHUNK_COMMIT)
			continue;
		damaged = !apply_commit(snapshot, &unpacker, &chunk);
		if (!damaged)
			snapshot->committed =
				cursor_over(start.next, start.left - file.left, ORDER_LITTLE);
	}
	if (damaged)
		string_list_add(&snapshot->damage,
				"%s is damaged: what follows the damage is left out", name);
	return NULL;
}

static struct error *read_manifest(int dir_fd, struct snapshot *snapshot)
{
	scoped(buffer) text = { 0 };
	int errnum = read_file(dir_fd, MANIFEST_NAME, &text);

	if (errnum)
		return errnum == ENOENT ? NULL
					: error_from_errno(errnum, "cannot read " MANIFEST_NAME);
	return manifest_parse(&text, &snapshot->manifest, &snapshot->description,
			      &snapshot->damage);
}

static bool compacted_since(const struct snapshot *snapshot, int dir_fd)
{
	scoped(snapshot) now = { 0 };
	owned(error) err = read_manifest(dir_fd, &now);

	return !err && now.manifest.generation != snapshot->manifest.generation;
}

struct error *snapshot_take(int dir_fd, struct snapshot *snapshot)
{
	TRY(read_manifest(dir_fd, snapshot));

	autofree char *name = manifest_journal_name(&snapshot->manifest);
	int errnum = read_file(dir_fd, name, &snapshot->journal);

	snapshot->has_journal = !errnum;
	if (!errnum)
		return find_last_commit(snapshot, name);
	if (errnum != ENOENT)
		return error_from_errno(errnum, "cannot read %s", name);
	if (snapshot->manifest.generation || compacted_since(snapshot, dir_fd))
		return NULL;
	return error_set_cause(error_from_errno(ENOENT, "it is not an xperf session"),
			       "it has neither " MANIFEST_NAME " nor %s", name);
}

static bool wanted(const struct stored_file *file, enum session_detail detail)
{
	return detail == SESSION_STACKS || !text_ends_with(file->name, STACKS_SUFFIX);
}

bool snapshot_fetch(struct snapshot *snapshot, int dir_fd, size_t first_segment,
		    enum session_detail detail)
{
	for (size_t i = first_segment; i < snapshot->manifest.segments.count; i++)
		vector_for_each(file, &snapshot->manifest.segments.items[i].files)
			if (wanted(file, detail))
				file->read_errno = read_file(dir_fd, file->name, &file->contents);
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
	bool whole = chunk_file_version(&chunks) == SESSION_FORMAT_VERSION;

	whole &= decode_chunks(decoder, chunks);
	if (file->read_errno)
		string_list_add(damage, "%s cannot be read: %s", file->name,
				strerror(file->read_errno));
	else if (file->contents.size != file->size)
		string_list_add(damage, "%s has %zu bytes instead of %" PRIu64, file->name,
				file->contents.size, file->size);
	else if (!whole)
		string_list_add(damage, "%s is damaged", file->name);
	buffer_clear(&file->contents);
}

void append_description(const struct description *from, struct description *to,
			struct row_list *events)
{
	size_t first_recording = to->recordings.count;

	vector_for_each(event, &from->events)
		vector_push(events, description_add_event(to, event));
	vector_for_each(recording, &from->recordings)
		description_add_recording(to, recording);
	vector_for_each(run, &from->runs) {
		description_add_run(to, run);

		struct run *copy = vector_last(&to->runs);

		copy->recording += first_recording;
		vector_for_each(tally, &copy->tallies)
			if (tally->event < events->count)
				tally->event = events->items[tally->event];
	}
}

void snapshot_decode(struct snapshot *snapshot, size_t first_segment, enum session_detail detail,
		     struct profile *profile)
{
	scoped(row_list) events = { 0 };
	struct decoder fresh = {
		.profile = profile,
		.want_stacks = detail == SESSION_STACKS,
		.runs.first = profile->description.runs.count,
		.events = &events,
	};

	append_description(&snapshot->description, &profile->description, &events);
	fresh.runs.end = profile->description.runs.count;
	for (size_t i = first_segment; i < snapshot->manifest.segments.count; i++) {
		scoped(decoder) decoder = fresh;

		vector_for_each(file, &snapshot->manifest.segments.items[i].files)
			if (wanted(file, detail))
				decode_file(&decoder, file, &snapshot->damage);
	}

	scoped(decoder) decoder = fresh;

	if (!decode_chunks(&decoder, snapshot->committed))
		string_list_add(&snapshot->damage, "the journal is damaged");
}

void snapshot_clear(struct snapshot *snapshot)
{
	manifest_clear(&snapshot->manifest);
	description_clear(&snapshot->description);
	buffer_clear(&snapshot->journal);
	string_list_clear(&snapshot->damage);
	*snapshot = (struct snapshot){ 0 };
}
