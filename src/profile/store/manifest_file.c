#include "manifest_file.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "chunk.h"
#include "disk.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"
#include "xperf/profile/store/reader.h"

#define STAGED_MANIFEST MANIFEST_NAME ".new"

char *manifest_copy_name(uint64_t generation)
{
	return xasprintf("%" PRIu64 MANIFEST_COPY_SUFFIX, generation);
}

static struct error *store_both(int dir_fd, bool durable, const char *copy_name, const char *text)
{
	scoped(chunk_writer) copy = { 0 };
	size_t size = strlen(text);

	if (size > MANIFEST_LIMIT)
		return error_set_remedy(error_new("the session's " MANIFEST_NAME
						  " would pass %zu MiB",
						  MANIFEST_LIMIT / MIB),
					"spread so many runs over several sessions");
	chunk_writer_start_file(&copy);
	chunk_writer_put(&copy, CHUNK_COMMIT, text, size);
	TRY(disk_store(dir_fd, copy_name, copy.out.bytes, copy.out.size, durable));
	TRY(disk_store(dir_fd, STAGED_MANIFEST, text, size, durable));
	if (durable)
		TRY(disk_sync(dir_fd, "directory"));
	return disk_rename(dir_fd, STAGED_MANIFEST, MANIFEST_NAME);
}

struct error *manifest_store(int dir_fd, bool durable, uint64_t generation, const char *text)
{
	autofree char *copy_name = manifest_copy_name(generation);
	struct error *err = store_both(dir_fd, durable, copy_name, text);

	if (err) {
		file_remove_tree(dir_fd, copy_name);
		file_remove_tree(dir_fd, STAGED_MANIFEST);
	}
	return err;
}

static struct error *read_copy(int dir_fd, uint64_t generation, struct buffer *text)
{
	autofree char *name = manifest_copy_name(generation);
	scoped(buffer) contents = { 0 };
	scoped(chunk_unpacker) unpacker = { 0 };
	int errnum = disk_read(dir_fd, name, MANIFEST_LIMIT + KIB, &contents);
	struct cursor file = cursor_over(contents.bytes, contents.size, ORDER_LITTLE);
	struct cursor payload = { .failed = true };
	struct chunk chunk;

	if (errnum)
		return disk_explain_unread(errnum, name, MANIFEST_LIMIT + KIB);

	uint32_t version = chunk_file_version(&file);

	if (version && version <= SESSION_FORMAT_VERSION &&
	    chunk_next(&file, &chunk) == CHUNK_VALID && !file.left)
		payload = chunk_unpack(&unpacker, &chunk);
	buffer_put(text, payload.next, payload.left);
	return payload.failed ? error_new("%s is damaged", name) : NULL;
}

void manifest_check_copy(int dir_fd, const struct manifest *manifest, struct string_list *damage)
{
	scoped(buffer) text = { 0 };

	if (manifest->generation)
		note_error(damage, read_copy(dir_fd, manifest->generation, &text));
}

/* The generation of the newest copy below `limit`, or 0. A crash can leave two. */
static uint64_t newest_copy(int dir_fd, uint64_t limit)
{
	scoped(string_list) entries = { 0 };
	uint64_t newest = 0;

	file_list_directory(dir_fd, &entries);
	vector_for_each(entry, &entries) {
		uint64_t generation = strtoull(*entry, NULL, 10);

		if (text_ends_with(*entry, MANIFEST_COPY_SUFFIX) && generation < limit)
			newest = MAX(newest, generation);
	}
	return newest;
}

bool manifest_has_copy(int dir_fd)
{
	return newest_copy(dir_fd, UINT64_MAX);
}

static bool load_copy(int dir_fd, struct manifest *manifest, struct description *description)
{
	uint64_t generation = UINT64_MAX;

	for (int tries = 0; tries < 2 && (generation = newest_copy(dir_fd, generation)); tries++) {
		scoped(buffer) text = { 0 };
		owned(error) err = read_copy(dir_fd, generation, &text);

		if (!err && !(err = manifest_parse(&text, manifest, description)))
			return true;
	}
	return false;
}

/* What is wrong with a manifest that could not be read, or fails its checksum. */
static struct error *explain_fault(int errnum, const struct buffer *text)
{
	scoped(manifest) manifest = { 0 };
	scoped(description) description = { 0 };

	if (errnum)
		return disk_explain_unread(errnum, MANIFEST_NAME, MANIFEST_LIMIT);

	owned(error) err = manifest_parse(text, &manifest, &description);

	if (err && error_errno(err) == ENOTSUP)
		return error_new(MANIFEST_NAME
				 " claims a newer format version, but does not match its checksum");
	return err ? take(err) : error_new(MANIFEST_NAME " does not match its checksum");
}

struct error *manifest_load(int dir_fd, struct manifest *manifest, struct description *description,
			    struct string_list *damage)
{
	/* In this order, since compaction writes the manifest before it removes the journal. */
	bool is_young = faccessat(dir_fd, JOURNAL_PREFIX "0", F_OK, 0) == 0;
	scoped(buffer) text = { 0 };
	int errnum = disk_read(dir_fd, MANIFEST_NAME, MANIFEST_LIMIT, &text);

	if (errnum == ENOENT && (is_young || !manifest_has_copy(dir_fd)))
		return NULL;
	if (!errnum && manifest_checksum_holds(&text))
		return manifest_parse(&text, manifest, description);

	owned(error) fault = explain_fault(errnum, &text);

	if (errnum == EACCES)
		return take(fault);
	if (load_copy(dir_fd, manifest, description)) {
		autofree char *line = error_line(fault);

		string_list_add(damage, "%s; its copy was read instead", line);
		return NULL;
	}

	owned(error) err = manifest_parse(&text, manifest, description);

	if (!err) {
		note_error(damage, take(fault));
		return NULL;
	}
	if (error_errno(err) == ENOTSUP)
		return take(err);

	autofree char *line = error_line(fault);

	return error_set_remedy(error_new("%s, and it has no sound copy", line),
				"restore it from a backup, or record again");
}
