/* Syncs files, or commits a compaction, on a thread of its own. A busy disk or a memory card can
 * take seconds over it, in which samples would pile up. */
#pragma once

#include <pthread.h>

#include "commit.h"

#define BACKGROUND_SYNC_LIMIT 3

/* All zero is idle. The descriptors and the commit are borrowed until it has been waited for. */
struct background_sync {
	int fds[BACKGROUND_SYNC_LIMIT];
	size_t count;
	const struct commit *commit; /* may be NULL */
	pthread_t thread;
	bool has_thread;
	bool has_ended; /* atomic */
	struct error *failure;
};

/* It must be idle. Where no thread can be had, these do the work themselves. */
void background_sync_start(struct background_sync *sync, const int *fds, size_t count);
void background_sync_commit(struct background_sync *sync, const struct commit *commit);
bool background_sync_is_busy(const struct background_sync *sync);
/* Leaves it idle, and returns what went wrong, if anything did. */
struct error *background_sync_wait(struct background_sync *sync);
