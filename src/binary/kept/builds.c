/* The cache's directory "builds" has an entry for each build, named after its id and path. An entry
 * holds the tree, "files", and a link, "size", whose text is the tree's size in bytes. The entry's
 * modification time says when the build was last recorded. */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "build_files.h"
#include "xperf/base/file.h"
#include "xperf/base/hash.h"
#include "xperf/base/sort.h"
#include "xperf/base/text.h"
#include "xperf/base/vector.h"
#include "xperf/host/cache.h"

#define DIRECTORY "builds"
#define STAGE "new"
#define LOCK "lock"
#define PART_OF_FREE_SPACE 10 /* one build takes no more than this part of it */

struct entry {
	uint64_t recorded_unix_ns; /* the key for sorting */
	uint64_t bytes;
	const char *name;
} __attribute__((aligned(8)));

static char *entry_path(const char *directory, const struct binary_id *id, const char *path)
{
	autofree char *hex = text_hex(id->bytes, id->size);

	return xasprintf("%s/%s-%016" PRIx64, directory, hex, hash_text(path));
}

char *kept_build_find(const struct binary_id *id, const char *path)
{
	autofree char *directory = id->size ? cache_lasting_directory(DIRECTORY, false) : NULL;
	autofree char *entry = directory ? entry_path(directory, id, path) : NULL;

	return entry && file_is_directory(AT_FDCWD, entry) ? xasprintf("%s/files", entry) : NULL;
}

bool kept_build_renew(const struct binary_id *id, const char *path, const struct stat *status)
{
	autofree char *tree = kept_build_find(id, path);
	struct stat kept;

	if (!tree)
		return false;

	autofree char *confined = path_confine(path);
	autofree char *copy = xasprintf("%s%s", tree, confined);
	autofree char *entry = xasprintf("%s/..", tree);

	/* The id stays when a binary is stripped, or rebuilt after an edit within a comment. */
	if (stat(copy, &kept) != 0 || kept.st_size < status->st_size ||
	    (kept.st_size == status->st_size && kept.st_mtime < status->st_mtime))
		return false;
	utimensat(AT_FDCWD, entry, NULL, 0);
	return true;
}

static bool read_entry(int dir_fd, const char *name, struct entry *entry)
{
	autofree char *link = xasprintf("%s/size", name);
	char text[32] = "";
	struct stat status;

	if (fstatat(dir_fd, name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
	    readlinkat(dir_fd, link, text, sizeof(text) - 1) <= 0)
		return false;
	*entry = (struct entry){ .recorded_unix_ns = file_written_unix_ns(&status), .name = name };
	return text_to_u64(text, &entry->bytes);
}

static void remove_oldest(int dir_fd, struct kept_limits limits)
{
	scoped(string_list) names = { 0 };
	VECTOR(struct entry) entries = { 0 };
	struct entry entry;
	uint64_t bytes = 0;

	file_list_directory(dir_fd, &names);
	vector_for_each(name, &names)
		if (read_entry(dir_fd, *name, &entry))
			bytes += vector_push(&entries, entry)->bytes;
		else if (strcmp(*name, LOCK) != 0)
			file_remove_tree(dir_fd, *name);
	sort_by_leading_key(entries.items, entries.count, sizeof(entry));
	for (size_t i = 0; i < entries.count; i++) {
		if (bytes <= limits.total_bytes && entries.count - i <= limits.builds)
			break;
		file_remove_tree(dir_fd, entries.items[i].name);
		bytes -= entries.items[i].bytes;
	}
	vector_clear(&entries);
}

static bool stage(const char *directory, int dir_fd, const struct build_to_keep *build,
		  uint64_t budget)
{
	autofree char *files = xasprintf("%s/" STAGE "/files", directory);
	owned(confined) tree = NULL;
	owned(error) err = confined_open(files, &tree);
	struct statvfs disk;

	if (err || fstatvfs(dir_fd, &disk) != 0)
		return false;

	uint64_t room = (uint64_t)disk.f_bavail * disk.f_frsize / PART_OF_FREE_SPACE;
	uint64_t bytes = build_files_copy(build, tree, MIN(budget, room));
	autofree char *size = xasprintf("%" PRIu64, bytes);

	return bytes && symlinkat(size, dir_fd, STAGE "/size") == 0;
}

bool kept_build_store(const struct build_to_keep *build, struct kept_limits limits)
{
	autofree char *directory = cache_lasting_directory(DIRECTORY, true);
	autoclose int dir_fd = directory ? file_open_directory(AT_FDCWD, directory, 0) : -1;
	/* NFS locks only a file that is open for writing. */
	autoclose int lock = openat(dir_fd, LOCK, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (lock < 0 || flock(lock, LOCK_EX) != 0)
		return false;
	if (kept_build_renew(&build->id, build->path, &build->status))
		return true;

	/* A reader sees a whole entry or none, even if we are killed. */
	autofree char *entry = entry_path(directory, &build->id, build->path);
	bool is_stored = file_remove_tree(dir_fd, STAGE) &&
			 stage(directory, dir_fd, build, limits.build_bytes) &&
			 file_remove_tree(dir_fd, path_base_name(entry)) &&
			 renameat(dir_fd, STAGE, dir_fd, path_base_name(entry)) == 0;

	remove_oldest(dir_fd, limits);
	return is_stored;
}
