#include "build_files.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "xperf/base/file.h"
#include "xperf/base/text.h"
#include "xperf/base/vector.h"
#include "xperf/binary/source.h"

/* Listing the sources reads every line table, which takes several times this much memory. */
#define LARGEST_LISTED_DWARF (64 * MIB)
#define DISK_BLOCK (4 * KIB)

struct copier {
	const struct confined *tree;
	uint64_t bytes_left;
	const struct stat *binary;
};

bool kept_build_is_own(const char *path, const struct stat *status)
{
	static const char *const system[] = { "/usr/",	     "/lib/",	    "/lib32/",
					      "/lib64/",     "/bin/",	    "/sbin/",
					      "/nix/store/", "/gnu/store/", "/snap/" };

	/* Root records other users' services. */
	if (*path != '/' || (geteuid() != 0 && status->st_uid != geteuid()))
		return false;
	if (text_starts_with(path, "/usr/local/") || text_starts_with(path, "/usr/src/"))
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(system); i++)
		if (text_starts_with(path, system[i]))
			return false;
	return true;
}

/* `before` is the file's status when it was judged fit. */
static bool copy_file(struct copier *copier, const char *path, int fd, const struct stat *before)
{
	uint64_t bytes = (uint64_t)before->st_size + DISK_BLOCK;
	struct stat after;

	if (bytes > copier->bytes_left)
		return false;

	owned(error) err = confined_copy(copier->tree, path, fd);

	if (err)
		return false;
	if (fstat(fd, &after) != 0 || file_was_touched(before, &after)) {
		error_free(confined_remove(copier->tree, path));
		return false;
	}
	copier->bytes_left -= bytes;
	return true;
}

/* Readers check a debug file against the binary. Nothing ties a source to it but time, so one that
 * has changed since the link is left out. */
static void copy_companion(struct copier *copier, const char *found_at, const char *path,
			   bool is_source)
{
	autoclose int fd = *found_at == '/' ? file_open_regular(AT_FDCWD, found_at, 0) : -1;
	autofree char *confined = path_confine(path);
	struct stat status;

	/* The binary gives these paths, so it must not lead root to another user's files. */
	if (fd < 0 || fstat(fd, &status) != 0 || status.st_uid != copier->binary->st_uid ||
	    file_is_same(&status, copier->binary) || !kept_build_is_own(confined, &status))
		return;
	if (!is_source || file_changed_unix_ns(&status) <= file_written_unix_ns(copier->binary))
		copy_file(copier, path, fd, &status);
}

static void copy_debug_files(struct copier *copier, struct elf_file *file)
{
	struct debug_search search = { .binary_path = elf_file_path(file) };
	struct elf_file *debug = elf_file_with_dwarf(file, &search);
	scoped(string_list) found = { 0 };
	scoped(string_list) written = { 0 };
	scoped(string_list) packages = { 0 };

	if (!debug)
		return;
	if (debug != file)
		copy_companion(copier, elf_file_path(debug), elf_file_path(debug), false);
	source_list_split_files(debug, &search, &found, &written);
	for (size_t i = 0; i < found.count; i++)
		if (text_ends_with(found.items[i], ".dwp"))
			note_add(&packages, "%s", found.items[i]);
		else
			copy_companion(copier, found.items[i], written.items[i], false);
	vector_for_each(package, &packages)
		copy_companion(copier, *package, *package, false);
}

static void copy_sources(struct copier *copier, struct elf_file *file)
{
	scoped(string_pool) paths = { 0 };

	if (elf_file_dwarf_cost(file, NULL) > LARGEST_LISTED_DWARF)
		return;

	owned(source_map) map = source_map_new(file, NULL);

	if (map)
		source_map_list_files(map, &paths);
	vector_for_each(path, &paths.strings)
		copy_companion(copier, *path, *path, true);
}

uint64_t build_files_copy(const struct build_to_keep *build, const struct confined *tree,
			  uint64_t budget)
{
	owned(elf_file) file = NULL;
	owned(error) err = elf_file_open(dup(build->fd), build->path, &file);

	if (err || memcmp(elf_file_id(file), &build->id, sizeof(build->id)) != 0)
		return 0;

	struct stat status = *elf_file_status(file);
	struct copier copier = { .tree = tree, .bytes_left = budget, .binary = &status };

	if (!copy_file(&copier, build->path, build->fd, &status))
		return 0;
	if (!build->is_foreign) {
		copy_debug_files(&copier, file);
		copy_sources(&copier, file);
	}
	return budget - copier.bytes_left;
}
