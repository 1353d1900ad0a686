/* What every file may assume of the C library, whether that is glibc from 2.28 or musl. It comes
 * with macros.h. `make check-portable` finds what else belongs here. */
#pragma once

#include <errno.h>
#include <stdlib.h>
/* A recent glibc brings this in with <sys/param.h>, which hides the files that forget it. */
#include <unistd.h>

/* As qsort() and qsort_r(), but equal items keep their order. */
void stable_qsort(void *items, size_t count, size_t item_size,
		  int (*compare)(const void *, const void *));
void stable_qsort_r(void *items, size_t count, size_t item_size,
		    int (*compare)(const void *, const void *, void *), void *context);

#ifndef __GLIBC__

#include <sys/stat.h>
#include <sys/syscall.h>

/* glibc's sort is stable and musl's is not, and a report must not depend on which made it. */
#define qsort(...) stable_qsort(__VA_ARGS__)
#define qsort_r(...) stable_qsort_r(__VA_ARGS__)

#ifndef TEMP_FAILURE_RETRY
#define TEMP_FAILURE_RETRY(call)                          \
	({                                                \
		long outcome_;                            \
		do                                        \
			outcome_ = (long)(call);          \
		while (outcome_ == -1 && errno == EINTR); \
		outcome_;                                 \
	})
#endif

/* musl has this from 1.2.5. */
#ifndef STATX_TYPE
#include <linux/stat.h>
#define statx(...) ((int)syscall(SYS_statx, __VA_ARGS__))
#endif

/* musl's always fails, since Linux answers for a thread and POSIX asks about a process. */
#include <sched.h>
#define sched_getscheduler(tid) ((int)syscall(SYS_sched_getscheduler, tid))

#include <elf.h>
#ifndef R_AARCH64_IRELATIVE
#define R_AARCH64_IRELATIVE 1032
#endif

#endif
