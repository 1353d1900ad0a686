/* Turns a session's journal into one sample file per binary and a stack table. */
#pragma once

#include "xperf/base/error.h"

struct compaction {
	/* The last segment is merged with the journal if it takes no more memory than this. */
	uint64_t merge_below_bytes;
	/* The journal has been synced, so what replaces it must be too. */
	bool durable;
};

/* Renaming the manifest is the one step that changes what readers see, so a failure or a crash at
 * any point loses nothing. The caller holds the lock. `generation` gets the session's new one. */
struct error *compact_session(int dir_fd, struct compaction how, uint64_t *generation);
