/* A deadline for wait(), which has none of its own: a signal to the calling thread ends it. */
#pragma once

#include <time.h>

#include "xperf/base/macros.h"

struct alarm {
	timer_t timer;
	bool is_open;
	volatile int wake_fd;
};

/* For the calling thread alone. */
void alarm_open(struct alarm *alarm);
void alarm_close(struct alarm *alarm);

/* From this time on CLOCK_MONOTONIC, blocking calls fail with EINTR; 0 turns it off. For a call
 * that the kernel would only restart, `wake_fd` is an eventfd by which to fetch help; else it is
 * -1. */
void alarm_set(struct alarm *alarm, uint64_t time_ns, int wake_fd);

void alarm_sleep_until(uint64_t time_ns);
