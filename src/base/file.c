#include "xperf/base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

bool file_list_directory(int dir_fd, struct string_list *names)
{
	autoclose int fd = openat(dir_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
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
