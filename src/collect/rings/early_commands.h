/* Command lines that the drain reads as soon as it sees an exec. The main thread may be busy for
 * longer than the program lives. The main thread only takes them. */
#pragma once

#include <pthread.h>

#include "xperf/collect/stream/record.h"

/* Set `channels` and the lock, and leave the rest zero. */
struct early_commands {
	const struct record_channels *channels;
	pthread_mutex_t lock;
	struct id_map by_exec; /* by pid and time */
	struct id_map unproved; /* by pid: the last key of those, in the last sweep */
	struct id_map fresh; /* the same in this sweep, not read yet */
};

/* Call the first for the side band of each ring, and then the second. */
void early_commands_see(struct early_commands *commands, struct cursor records);
void early_commands_end_sweep(struct early_commands *commands);

/* For the record of an exec, once the sweep after its own is over. Gives "" if the process had gone
 * on to another program, and NULL if there was nothing to read yet. The caller frees it. */
char *early_commands_take(struct early_commands *commands, const struct record *exec);

void early_commands_clear(struct early_commands *commands);
