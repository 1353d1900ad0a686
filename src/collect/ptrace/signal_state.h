/* What /proc says of a thread's signals. Each member has bit N - 1 for signal N. */
#pragma once

#include <sys/types.h>

#include "xperf/base/macros.h"

struct signal_state {
	uint64_t own_pending;
	uint64_t deliverable; /* pending for it or for its process, and not blocked */
	uint64_t ignored; /* on request or by default, so that it has no effect */
};

/* All zero if the thread has gone. */
struct signal_state signal_state_read(pid_t tid);

static inline uint64_t signal_bit(int number)
{
	return UINT64_C(1) << (number - 1);
}
