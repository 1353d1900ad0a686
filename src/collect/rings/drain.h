/* The thread that copies records out of the rings into a queue, and does nothing slow, so that the
 * kernel seldom finds a ring full. The "reader" is the recorder's main thread, which takes them
 * from the queue. If the reader falls behind, the drain first shortens the stack copies, then drops
 * samples, and only then stops reading: a lost mapping costs the names of many samples.
 * Call these functions from the reader alone. */
#pragma once

#include "xperf/base/error.h"
#include "xperf/collect/rings/ring.h"
#include "xperf/collect/stream/record.h"

struct drained_ring {
	int fd;
	int cpu;
	struct ring ring;
	bool only_side_band; /* it has forks, exits, names and mappings, and no samples */
	/* Of a CPU that a rank is not bound to. Such a ring is small, so it may fill up however
	 * fast we are. */
	bool is_away;
};

struct drained_block {
	struct buffer records;
	bool overflowed; /* mappings may have been lost after these */
};

/* What one pass over every ring found. */
struct drain_round {
	VECTOR(struct drained_block) blocks;
	struct id_map dropped; /* samples, by id */
	bool ring_was_full; /* or so nearly that it may have refused a sample */
	size_t bytes;
	struct drain_round *next;
};

struct drain;

/* Borrows the rings and `channels`. `policy` is for when the reader keeps up. The queue holds about
 * `queue_limit` bytes at most. */
struct error *drain_start(struct drained_ring *rings, size_t count,
			  const struct record_channels *channels, const struct trim_policy *policy,
			  size_t queue_limit, struct drain **drain);
void drain_free(struct drain *drain); /* stops the thread; accepts NULL */

/* Readable when there may be rounds to take. */
int drain_fd(const struct drain *drain);

/* The oldest round, or NULL. */
struct drain_round *drain_take(struct drain *drain);
void drain_round_free(struct drain_round *round);

/* As early_commands_take(). */
char *drain_take_command(struct drain *drain, const struct record *exec);

/* From now on the reader is woken for every round, rather than once for a batch of them. */
void drain_hurry(struct drain *drain);

/* A ring's wake-up goes to only one of those who wait on it. So if others are to get those of the
 * samples' rings, the drain leaves them, and must be woken when one is filling up. Any thread may
 * do that. */
void drain_leave_wakeups(struct drain *drain, bool is_left);
void drain_wake(struct drain *drain);

/* Queues all that is in the rings now, as two rounds, since the orderer releases a record only
 * in the round after its own. */
void drain_sweep_now(struct drain *drain);
