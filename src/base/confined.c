#include "xperf/base/confined.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "xperf/base/directory.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"

#define COPY_BLOCK (256 * KIB)

struct confined {
	char *path;
	int fd;
};

char *path_confine(const char *path)
{
	scoped(buffer) result = { 0 };

	for (size_t length; *path; path += length + (path[length] == '/')) {
		length = strcspn(path, "/");
		if (length == 2 && text_starts_with(path, "..")) {
			while (result.size && result.bytes[--result.size] != '/')
				;
		} else if (length > 1 || (length && *path != '.')) {
			buffer_put_u8(&result, '/');
			buffer_put(&result, path, length);
		}
	}
	return result.size ? buffer_take_text(&result) : xstrdup("/");
}

struct error *confined_open(const char *directory, struct confined **tree)
{
	struct stat status;
	struct stat root;
	autoclose int fd = -1;
	bool made;

	TRY(directory_make(directory, &fd, &made));
	if (fstat(fd, &status) != 0)
		return error_from_errno(errno, "cannot write in '%s'", directory);
	if (stat("/", &root) == 0 && file_is_same(&status, &root))
		return error_set_cause(
			error_new("cannot write in %s", directory),
			"under the root directory, copies would replace the originals");
	*tree = xmalloc(sizeof(**tree));
	**tree = (struct confined){ .path = xstrdup(directory), .fd = take_fd(&fd) };
	return NULL;
}

void confined_free(struct confined *tree)
{
	if (!tree)
		return;
	close(tree->fd);
	free(tree->path);
	free(tree);
}

/* A name in the tree, with the directory that holds it. */
struct place {
	char *path;
	const char *name;
	int directory_fd; /* -1 on failure, and errno says why */
};

static struct place place_find(const struct confined *tree, const char *path, bool make)
{
	struct place place = { .path = path_confine(path) };
	autofree char *steps = xstrdup(place.path + 1);

	place.name = path_base_name(place.path);
	place.directory_fd = file_open_directory(tree->fd, ".", 0);
	for (char *rest = steps; place.directory_fd >= 0 && strchr(rest, '/');) {
		const char *step = strsep(&rest, "/");
		autoclose int parent = take_fd(&place.directory_fd);

		if (!make || mkdirat(parent, step, 0777) == 0 || errno == EEXIST)
			place.directory_fd = file_open_directory(parent, step, O_NOFOLLOW);
	}
	return place;
}

static void place_clear(struct place *place)
{
	cleanup_descriptor(&place->directory_fd);
	free(place->path);
}

static struct error *place_error(const struct confined *tree, const struct place *place)
{
	struct error *err = error_from_errno(errno, "cannot write %s%s", tree->path, place->path);

	if (error_errno(err) == ELOOP || error_errno(err) == ENOTDIR) {
		error_set_cause(err, "a symbolic link or a file is where a directory should be");
		error_set_remedy(err, "write to an empty directory");
	}
	return err;
}

bool confined_holds(const struct confined *tree, const char *path, int fd)
{
	scoped(place) place = place_find(tree, path, false);
	struct stat there;
	struct stat opened;

	return place.directory_fd >= 0 &&
	       fstatat(place.directory_fd, place.name, &there, AT_SYMLINK_NOFOLLOW) == 0 &&
	       fstat(fd, &opened) == 0 && file_is_same(&there, &opened);
}

/* Always a new file, since one that exists may have another name outside the tree. */
static int create(const struct place *place, mode_t mode)
{
	if (place->directory_fd < 0 ||
	    (unlinkat(place->directory_fd, place->name, 0) != 0 && errno != ENOENT))
		return -1;
	return openat(place->directory_fd, place->name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
		      mode);
}

struct error *confined_create(const struct confined *tree, const char *path, FILE **out)
{
	scoped(place) place = place_find(tree, path, true);
	autoclose int fd = create(&place, 0666);

	if (fd < 0 || !(*out = fdopen(fd, "w")))
		return place_error(tree, &place);
	take_fd(&fd);
	return NULL;
}

static bool copy_bytes(int from, int to)
{
	autofree char *block = xmalloc(COPY_BLOCK);

	for (off_t offset = 0;;) {
		ssize_t size = TEMP_FAILURE_RETRY(pread(from, block, COPY_BLOCK, offset));

		if (size <= 0)
			return size == 0;
		if (!file_write_all(to, block, (size_t)size))
			return false;
		offset += size;
	}
}

struct error *confined_copy(const struct confined *tree, const char *path, int fd)
{
	scoped(place) place = place_find(tree, path, true);
	struct stat status;

	if (place.directory_fd < 0 || fstat(fd, &status) != 0)
		return place_error(tree, &place);

	autoclose int copy = create(&place, status.st_mode & 0777);
	const struct timespec times[] = { status.st_atim, status.st_mtim };

	if (copy < 0)
		return place_error(tree, &place);
	if (copy_bytes(fd, copy) && futimens(copy, times) == 0 && close(take_fd(&copy)) == 0)
		return NULL;

	struct error *err = place_error(tree, &place);

	unlinkat(place.directory_fd, place.name, 0);
	return err;
}

struct error *confined_move(const struct confined *tree, const char *from, const char *to)
{
	scoped(place) source = place_find(tree, from, false);
	scoped(place) target = place_find(tree, to, true);

	if (target.directory_fd < 0 ||
	    renameat(source.directory_fd, source.name, target.directory_fd, target.name) != 0)
		return place_error(tree, &target);
	return NULL;
}

struct error *confined_remove(const struct confined *tree, const char *path)
{
	scoped(place) place = place_find(tree, path, false);
	bool gone = place.directory_fd < 0 ? errno == ENOENT
					   : file_remove_tree(place.directory_fd, place.name);

	return gone ? NULL : place_error(tree, &place);
}
