/* Writing and removing a session's files. All go by directory descriptor and follow no link. */
#pragma once

#include "xperf/base/error.h"

/* A private, empty file in place of any of that name. */
struct error *disk_create(int dir_fd, const char *name, int *fd);
struct error *disk_write(int fd, const char *name, const void *bytes, size_t size);
struct error *disk_sync(int fd, const char *name);
struct error *disk_rename(int dir_fd, const char *from, const char *to);

/* Makes a whole file. */
struct error *disk_store(int dir_fd, const char *name, const void *bytes, size_t size,
			 bool durable);

/* A file or a directory with all that it holds, as far as it can be removed. */
void disk_remove(int dir_fd, const char *name);
