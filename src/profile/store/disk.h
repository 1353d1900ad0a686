/* A session's files. All go by directory descriptor, and what writes or removes follows no link. */
#pragma once

#include "xperf/base/buffer.h"
#include "xperf/base/error.h"

/* Reads a whole regular file. Returns 0 or an errno, which the second function explains. */
int disk_read(int dir_fd, const char *name, size_t limit, struct buffer *contents);
NEVER_NULL struct error *disk_explain_unread(int errnum, const char *name, uint64_t limit);

/* As directory_make(), for a session directory. */
struct error *disk_make_top(const char *path, int *fd, bool *made);

/* A private, empty file in place of any of that name. */
struct error *disk_create(int dir_fd, const char *name, int *fd);
struct error *disk_write(int fd, const char *name, const void *bytes, size_t size);
struct error *disk_sync(int fd, const char *name);
struct error *disk_sync_named(int dir_fd, const char *name);
struct error *disk_rename(int dir_fd, const char *from, const char *to);

/* Makes a whole file. */
struct error *disk_store(int dir_fd, const char *name, const void *bytes, size_t size,
			 bool durable);
