#include "xperf/base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "xperf/base/vector.h"

enum {
	DEEPEST_REMOVAL = 256
};

static bool is_regular(const struct stat *status)
{
	if (!S_ISREG(status->st_mode))
		errno = S_ISLNK(status->st_mode) ? ELOOP : EINVAL;
	return S_ISREG(status->st_mode);
}

int file_open_regular(int dir_fd, const char *path, int flags)
{
	struct stat status;

	if (fstatat(dir_fd, path, &status, flags & O_NOFOLLOW ? AT_SYMLINK_NOFOLLOW : 0) != 0 ||
	    !is_regular(&status))
		return -1;

	/* The name may have changed hands since the first look. */
	autoclose int fd =
		openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);

	if (fd < 0 || fstat(fd, &status) != 0 || !is_regular(&status))
		return -1;
	return take_fd(&fd);
}

int file_open_directory(int dir_fd, const char *path, int flags)
{
	return openat(dir_fd, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | flags);
}

bool file_is_directory(int dir_fd, const char *path)
{
	struct stat status;

	return fstatat(dir_fd, path, &status, 0) == 0 && S_ISDIR(status.st_mode);
}

const char *file_temporary_directory(const char *usual)
{
	const char *chosen = getenv("TMPDIR");

	return chosen && *chosen ? chosen : usual;
}

int file_open_temporary(const char *directory)
{
	autofree char *path = xasprintf("%s/xperf-XXXXXX", directory);
	int fd = mkostemp(path, O_CLOEXEC);

	if (fd >= 0)
		unlink(path);
	return fd;
}

bool file_read_all(int fd, size_t limit, struct buffer *contents)
{
	size_t start = contents->size;
	struct stat status;

	if (fstat(fd, &status) != 0)
		return false;

	bool too_big = (uint64_t)status.st_size > limit;

	/* Files in /proc claim to be empty, so the size is only a first guess. */
	for (size_t step = (size_t)status.st_size + 4 * KIB; !too_big;) {
		ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer_extend(contents, step), step));

		contents->size -= step - (got > 0 ? (size_t)got : 0);
		if (got <= 0)
			return got == 0;
		too_big = contents->size - start > limit;
		step = MAX(contents->capacity - contents->size, 4 * KIB);
	}
	errno = EFBIG;
	return false;
}

bool file_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t put =
			TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));

		if (put < 0)
			return false;
		done += (size_t)put;
	}
	return true;
}

bool file_list_directory(int dir_fd, struct string_list *names)
{
	autoclose int fd = file_open_directory(dir_fd, ".", 0);
	DIR *dir = fd < 0 ? NULL : fdopendir(fd);

	if (!dir)
		return false;
	take_fd(&fd);
	for (const struct dirent *entry; (entry = readdir(dir));)
		if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
			string_list_add(names, "%s", entry->d_name);
	closedir(dir);
	string_list_sort(names);
	return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): the depth is bounded */
static bool remove_tree(int dir_fd, const char *name, int depth)
{
	if (unlinkat(dir_fd, name, 0) == 0 || errno == ENOENT)
		return true;

	int errnum = errno;
	autoclose int fd = file_open_directory(dir_fd, name, O_NOFOLLOW);
	scoped(string_list) entries = { 0 };

	if (fd < 0 && (errno == ENOTDIR || errno == ELOOP)) {
		errno = errnum;
		return false;
	}
	if (fd >= 0 && depth < DEEPEST_REMOVAL && file_list_directory(fd, &entries))
		vector_for_each(entry, &entries)
			remove_tree(fd, *entry, depth + 1);
	return unlinkat(dir_fd, name, AT_REMOVEDIR) == 0;
}

bool file_remove_tree(int dir_fd, const char *name)
{
	return remove_tree(dir_fd, name, 0);
}
