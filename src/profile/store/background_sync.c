#include "background_sync.h"

#include <string.h>

#include "disk.h"

static void *run(void *argument)
{
	struct background_sync *sync = argument;

	for (size_t i = 0; i < sync->count && !sync->failure; i++)
		sync->failure = disk_sync(sync->fds[i], "journal");
	if (sync->commit)
		sync->failure = commit_run(sync->commit);
	__atomic_store_n(&sync->has_ended, true, __ATOMIC_RELAXED);
	return NULL;
}

static void launch(struct background_sync *sync)
{
	sync->has_thread = pthread_create(&sync->thread, NULL, run, sync) == 0;
	if (!sync->has_thread)
		run(sync);
}

void background_sync_start(struct background_sync *sync, const int *fds, size_t count)
{
	*sync = (struct background_sync){ .count = count };
	memcpy(sync->fds, fds, count * sizeof(*fds));
	launch(sync);
}

void background_sync_commit(struct background_sync *sync, const struct commit *commit)
{
	*sync = (struct background_sync){ .commit = commit };
	launch(sync);
}

bool background_sync_is_busy(const struct background_sync *sync)
{
	return sync->has_thread && !__atomic_load_n(&sync->has_ended, __ATOMIC_RELAXED);
}

struct error *background_sync_wait(struct background_sync *sync)
{
	if (sync->has_thread)
		pthread_join(sync->thread, NULL);
	sync->has_thread = false;
	return take(sync->failure);
}
