#include "xperf/host/limits.h"

#include <errno.h>
#include <limits.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef SYS_ugetrlimit
#define SYS_OLD_GETRLIMIT SYS_ugetrlimit
#else
#define SYS_OLD_GETRLIMIT SYS_getrlimit
#endif

static rlim_t widened(unsigned long value)
{
	return value == ULONG_MAX ? RLIM_INFINITY : value;
}

bool limit_get(int resource, struct rlimit *limit)
{
	unsigned long values[2];

	if (getrlimit(resource, limit) == 0)
		return true;
	if (errno != ENOSYS || syscall(SYS_OLD_GETRLIMIT, resource, values) != 0)
		return false;
	*limit = (struct rlimit){ widened(values[0]), widened(values[1]) };
	return true;
}

bool limit_set(int resource, const struct rlimit *limit)
{
	unsigned long values[2] = { MIN(limit->rlim_cur, ULONG_MAX),
				    MIN(limit->rlim_max, ULONG_MAX) };

	return setrlimit(resource, limit) == 0 ||
	       (errno == ENOSYS && syscall(SYS_setrlimit, resource, values) == 0);
}

uint64_t limit_raise(int resource, uint64_t needed)
{
	struct rlimit old;

	if (!limit_get(resource, &old))
		return 0;
	if (needed > old.rlim_max && limit_set(resource, &(struct rlimit){ needed, needed }))
		return needed;
	if (limit_set(resource, &(struct rlimit){ old.rlim_max, old.rlim_max }))
		return old.rlim_max;
	return old.rlim_cur;
}
