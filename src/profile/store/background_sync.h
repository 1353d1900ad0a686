/* Syncs files on a thread of its own. A busy disk or a memory card can take seconds over it, in
 * which samples would pile up. */
#pragma once

#include <pthread.h>

#include "xperf/base/error.h"

#define BACKGROUND_SYNC_LIMIT 3

/* All zero is idle. The descriptors are borrowed until it has been waited for. */
struct background_sync {
	int fds[BACKGROUND_SYNC_LIMIT];
	size_t count;
	pthread_t thread;
	bool has_thread;
	bool has_ended; /* atomic */
	struct error *failure;
};

/* It must be idle. Where no thread can be had, this does the work itself. */
void background_sync_start(struct background_sync *sync, const int *fds, size_t count);
bool background_sync_is_busy(const struct background_sync *sync);
/* Leaves it idle, and returns what went wrong, if anything did. */
struct error *background_sync_wait(struct background_sync *sync);
