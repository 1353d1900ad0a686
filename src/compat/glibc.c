/* What a recent glibc no longer does for Linux 2.6.32. Only a static build needs this, since a
 * dynamic one runs with a libc that suits the kernel. configure diverts the calls here with the
 * linker's --wrap, which also catches those that glibc makes itself. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef SYS_ugetrlimit
#define SYS_OLD_GETRLIMIT SYS_ugetrlimit
#else
#define SYS_OLD_GETRLIMIT SYS_getrlimit
#endif

#if __TIMESIZE == 32
#define REAL_FSTATAT __real___fstatat64_time64
#define WRAP_FSTATAT __wrap___fstatat64_time64
#else
#define REAL_FSTATAT __real___fstatat64
#define WRAP_FSTATAT __wrap___fstatat64
#endif

int __real_getrlimit64(int resource, struct rlimit *limit);
int __real_setrlimit64(int resource, const struct rlimit *limit);
int REAL_FSTATAT(int fd, const char *path, void *status, int flags);

struct old_limit {
	unsigned long soft;
	unsigned long hard;
};

static rlim_t widen(unsigned long value)
{
	return value == ULONG_MAX ? RLIM_INFINITY : value;
}

static unsigned long narrow(rlim_t value)
{
	return value >= ULONG_MAX ? ULONG_MAX : (unsigned long)value;
}

/* glibc reads and sets limits with prlimit64, from Linux 2.6.36. */
int __wrap_getrlimit64(int resource, struct rlimit *limit)
{
	struct old_limit old;

	if (__real_getrlimit64(resource, limit) == 0)
		return 0;
	if (errno != ENOSYS || syscall(SYS_OLD_GETRLIMIT, resource, &old) != 0)
		return -1;
	*limit = (struct rlimit){ .rlim_cur = widen(old.soft), .rlim_max = widen(old.hard) };
	return 0;
}

int __wrap_setrlimit64(int resource, const struct rlimit *limit)
{
	struct old_limit old = { narrow(limit->rlim_cur), narrow(limit->rlim_max) };

	if (__real_setrlimit64(resource, limit) == 0)
		return 0;
	return errno == ENOSYS ? (int)syscall(SYS_setrlimit, resource, &old) : -1;
}

/* glibc 2.33 to 2.38 build fstat(), and so opendir(), on AT_EMPTY_PATH, from Linux 2.6.39.
 * Going through /proc leaves it to glibc to convert the kernel's structure. */
int WRAP_FSTATAT(int fd, const char *path, void *status, int flags)
{
	char link[sizeof("/proc/self/fd/-2147483648")];

	if (REAL_FSTATAT(fd, path, status, flags) == 0)
		return 0;
	if (errno != EINVAL || !(flags & AT_EMPTY_PATH) || path[0] != '\0' ||
	    fcntl(fd, F_GETFD) < 0)
		return -1;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return REAL_FSTATAT(AT_FDCWD, link, status, 0);
}
