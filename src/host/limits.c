#include "xperf/host/limits.h"

uint64_t limit_raise(int resource, uint64_t needed)
{
	struct rlimit old;

	if (getrlimit(resource, &old) != 0)
		return 0;
	if (needed > old.rlim_max && setrlimit(resource, &(struct rlimit){ needed, needed }) == 0)
		return needed;
	if (setrlimit(resource, &(struct rlimit){ old.rlim_max, old.rlim_max }) == 0)
		return old.rlim_max;
	return old.rlim_cur;
}
