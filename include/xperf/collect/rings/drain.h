/* The thread that empties the rings and does nothing slow. When the reader falls behind, it gives
 * up first the depth of stacks, then samples, and mappings last. Call it from one thread. */
#pragma once

#include "xperf/base/error.h"
#include "xperf/collect/rings/ring.h"
#include "xperf/collect/stream/record.h"

struct drained_ring {
	int fd;
	struct ring ring;
	bool only_side_band;
	bool is_away; /* small, with short stack copies: its filling up says nothing of our speed */
};

struct drained_block {
	struct buffer records;
	bool overflowed; /* mappings may have been lost after these */
};

/* One pass over every ring. */
struct drain_round {
	VECTOR(struct drained_block) blocks;
	struct id_map dropped; /* samples, by id */
	bool ring_was_full; /* or so nearly that it may have refused a sample */
	size_t bytes;
	struct drain_round *next;
};

struct drain;

/* Borrows the rings and `sources`. `policy` is for when the reader keeps up. */
struct error *drain_start(struct drained_ring *rings, size_t count,
			  const struct record_sources *sources, const struct trim_policy *policy,
			  size_t queue_limit, struct drain **drain);
void drain_free(struct drain *drain); /* stops the thread; accepts NULL */

/* Readable when there may be rounds to take. */
int drain_fd(const struct drain *drain);

/* The oldest round, or NULL. */
struct drain_round *drain_take(struct drain *drain);
void drain_round_free(struct drain_round *round);

/* From now on the reader is woken for every round, rather than when enough have gathered. */
void drain_hurry(struct drain *drain);

/* Queues all that is in the rings now, as two rounds so that it is all released. */
void drain_flush(struct drain *drain);
