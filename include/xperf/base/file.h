/* Whole files and directories. On failure these return false or -1, and errno says why. */
#pragma once

#include "xperf/base/buffer.h"
#include "xperf/base/string_list.h"

/* Opens a file for reading only if it is a regular one (else EINVAL), so a FIFO cannot block us
 * and a device is not touched. `dir_fd` is as for openat(); `flags` may hold O_NOFOLLOW. */
int file_open_regular(int dir_fd, const char *path, int flags);

/* Appends the rest of the file. More than `limit` bytes is EFBIG. */
bool file_read_all(int fd, size_t limit, struct buffer *contents);

/* Adds the names in an open directory, sorted, less "." and "..". The descriptor stays open. */
bool file_list_directory(int dir_fd, struct string_list *names);
