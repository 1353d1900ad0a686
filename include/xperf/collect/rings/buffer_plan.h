/* How large the rings, the stack copies and the default rate can be for this user. Pure. */
#pragma once

#include "xperf/collect/frames/stack_ends.h"
#include "xperf/host/facts.h"

#define SIDE_BAND_RING_BYTES (128 * KIB)
#define DEFAULT_STACK_COPY (32 * KIB)

/* What to ask for on each CPU. `typed_bytes` is 0 unless the user chose. */
size_t plan_wanted_ring(uint64_t typed_bytes, bool copies_stacks, size_t events, size_t cpus,
			size_t page_bytes);
/* The largest ring up to `wanted` that the limits on locked memory should allow. */
size_t plan_allowed_ring(size_t wanted, const struct host_facts *host, size_t cpus,
			 size_t page_bytes);
size_t plan_side_band_ring(size_t ring_bytes, size_t page_bytes);

/* A rank runs on its home CPUs, unless it moves itself away. */
struct ring_sizes {
	size_t home_bytes;
	size_t away_bytes; /* 0: not even the smallest rings fit on the other CPUs */
};

struct node_share {
	size_t cpus;
	size_t home_cpus;
	uint64_t ranks; /* on this node; 0 if unknown */
	bool typed; /* the user chose the size */
};

/* The largest rings up to `wanted` that every rank of the node can have at once. With a NULL
 * `host`, as if locked memory had no limit. */
struct ring_sizes plan_rank_rings(size_t wanted, const struct host_facts *host,
				  struct node_share share, size_t page_bytes);
/* The next smaller sizes to try. False if there are none. */
bool plan_smaller_rings(struct ring_sizes *sizes, size_t page_bytes);
/* An away ring is too small for full stack copies. */
size_t plan_away_stack_copy(size_t away_bytes, size_t stack_copy_bytes);

/* With stack copies, a ring must hold what arrives while the reader waits for a CPU. If the rate is
 * free to choose (0), depth comes first. */
size_t plan_stack_copy(size_t ring_bytes, uint64_t samples_per_second);
uint64_t plan_sustainable_rate(size_t ring_bytes, size_t stack_copy_bytes);
