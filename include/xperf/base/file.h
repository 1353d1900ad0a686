/* Whole files and directories. On failure these return false or -1, and errno says why. */
#pragma once

#include <sys/stat.h>

#include "xperf/base/buffer.h"
#include "xperf/base/string_list.h"

/* Opens a file for reading only if it is a regular one (else EINVAL), so a FIFO cannot block us
 * and a device is not touched. `dir_fd` is as for openat(); `flags` may hold O_NOFOLLOW. */
int file_open_regular(int dir_fd, const char *path, int flags);
/* The same for a directory. */
int file_open_directory(int dir_fd, const char *path, int flags);
bool file_is_directory(int dir_fd, const char *path);

/* $TMPDIR, or else `usual`. */
const char *file_temporary_directory(const char *usual);
/* A new file there, for reading and writing, which has no name. */
int file_open_temporary(const char *directory);

/* Appends the rest of the file. More than `limit` bytes is EFBIG. */
bool file_read_all(int fd, size_t limit, struct buffer *contents);
bool file_write_all(int fd, const void *bytes, size_t size);

/* Adds the names in an open directory, sorted, less "." and "..". The descriptor stays open. */
bool file_list_directory(int dir_fd, struct string_list *names);
/* Removes a file, or a directory with all that is in it, and follows no link. Nothing there is no
 * failure. */
bool file_remove_tree(int dir_fd, const char *name);

static inline bool file_is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static inline uint64_t file_written_unix_ns(const struct stat *status)
{
	return (uint64_t)status->st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status->st_mtim.tv_nsec;
}

/* When its contents, name or mode last changed. Unlike the time above, `cp -p` cannot set it. */
static inline uint64_t file_changed_unix_ns(const struct stat *status)
{
	return (uint64_t)status->st_ctim.tv_sec * NS_PER_SECOND + (uint64_t)status->st_ctim.tv_nsec;
}

/* Whether it was written to between two looks. */
static inline bool file_was_touched(const struct stat *before, const struct stat *now)
{
	return now->st_size != before->st_size ||
	       file_written_unix_ns(now) != file_written_unix_ns(before);
}
