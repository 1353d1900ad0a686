/* Turns a session's journal into one sample file per binary and a stack table. */
#pragma once

#include "commit.h"
#include "count_order.h"

struct compaction {
	/* The last segment is merged with the journal if it takes no more memory than this. */
	uint64_t merge_below_bytes;
	/* The journal has been synced, so what replaces it must be too. */
	bool durable;
	/* If set, the journal need not be read: these are its counts, and are taken. */
	struct count_list *journaled;
};

/* Writes the new segment, which readers see only after the commit. The caller holds the lock.
 * `profile` is empty or, with `journaled`, has the journal's other tables. It ends as the new
 * segment, and takes no more counts. Clear the commit either way. */
struct error *compact_session(int dir_fd, struct compaction how, struct profile *profile,
			      struct commit *commit);
