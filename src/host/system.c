#include "xperf/host/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

int system_event_open(struct perf_event_attr *attr, pid_t pid, int cpu, int group_fd,
		      unsigned long flags)
{
	int fd = (int)syscall(SYS_perf_event_open, attr, pid, cpu, group_fd, flags);

	/* PERF_FLAG_FD_CLOEXEC needs Linux 3.14, and no other thread of ours forks. */
	if (fd >= 0)
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	return fd;
}

int system_event_ioctl(int fd, unsigned long request, unsigned long argument)
{
	return ioctl(fd, request, argument);
}

ssize_t system_event_read(int fd, void *buffer, size_t size)
{
	return TEMP_FAILURE_RETRY(read(fd, buffer, size));
}

void *system_ring_map(int fd, size_t bytes)
{
	void *ring = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	return ring == MAP_FAILED ? NULL : ring;
}

int system_ptrace(int request, pid_t tid, uintptr_t address, uintptr_t data)
{
	return (int)syscall(SYS_ptrace, (long)request, (long)tid, address, data);
}

int system_open_pseudo(const char *path)
{
	return open(path, O_RDONLY | O_CLOEXEC);
}

ssize_t system_write(int fd, const void *bytes, size_t size)
{
	return TEMP_FAILURE_RETRY(write(fd, bytes, size));
}

int system_sync(int fd)
{
	return fsync(fd);
}

int system_rename(int from_dir_fd, const char *from, int to_dir_fd, const char *to)
{
	return renameat(from_dir_fd, from, to_dir_fd, to);
}
