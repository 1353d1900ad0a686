/* What an event has counted so far. */
#pragma once

#include "xperf/host/system.h"

#define READING_FORMAT (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)

struct reading {
	uint64_t count;
	uint64_t enabled_ns;
	uint64_t running_ns; /* less, if events had to take turns on the counters */
};

/* The event's read_format must be READING_FORMAT. */
static inline bool reading_take(int fd, struct reading *reading)
{
	return system_event_read(fd, reading, sizeof(*reading)) == sizeof(*reading);
}
