/* The seam between xperf and the kernel. Tests put a scripted kernel behind these functions with
 * the linker's --wrap, so nothing else in xperf makes these calls. They fail as the calls do. */
#pragma once

#include <sys/types.h>

#include "xperf/base/macros.h"
#include "xperf/host/perf_abi.h"

/* The descriptor is close-on-exec on every kernel. */
int system_event_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
		      unsigned long flags);
int system_event_ioctl(int fd, unsigned long request, unsigned long argument);
ssize_t system_event_read(int fd, void *buffer, size_t size);
void *system_ring_map(int fd, size_t bytes); /* NULL on failure; undo with munmap() */

int system_ptrace(int request, pid_t tid, uintptr_t address, uintptr_t data);

/* Opens a file or directory under /proc or /sys for reading. */
int system_open_pseudo(const char *path);

/* The calls by which a session reaches the disk. */
ssize_t system_write(int fd, const void *bytes, size_t size);
int system_sync(int fd);
int system_rename(int from_dir_fd, const char *from, int to_dir_fd, const char *to);
