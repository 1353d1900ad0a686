#include "xperf/collect/rings/buffer_plan.h"

#define FLAT_RING_BYTES (256 * KIB)
#define STACK_RING_BYTES (8 * MIB)
#define ALL_RINGS_BYTES (256 * MIB)
#define RANK_RINGS_BYTES (16 * MIB) /* what a rank may take even on a crowded node */
#define AWAY_RINGS_BYTES (4 * MIB)
#define LEAST_GOOD_RING_BYTES (16 * KIB)
#define SMALLEST_STACK_COPY (2 * KIB)

/* A ring lasts for the inverse of this, in seconds. */
enum {
	FILLS_PER_SECOND = 32,
	LEAST_SAMPLES_IN_RING = 32,
	LEAST_SAMPLES_IN_AWAY_RING = 8
};

size_t plan_wanted_ring(uint64_t typed_bytes, bool copies_stacks, size_t events, size_t cpus,
			size_t page_bytes)
{
	uint64_t wanted = copies_stacks ? STACK_RING_BYTES : FLAT_RING_BYTES * ((events + 3) / 4);
	size_t bytes = page_bytes;

	while (bytes < (typed_bytes ? typed_bytes : wanted))
		bytes *= 2;
	while (!typed_bytes && bytes > FLAT_RING_BYTES && (uint64_t)bytes * cpus > ALL_RINGS_BYTES)
		bytes /= 2;
	return bytes;
}

size_t plan_side_band_ring(size_t ring_bytes, size_t page_bytes)
{
	return MAX(MIN(ring_bytes / 2, SIDE_BAND_RING_BYTES), page_bytes);
}

/* For both rings of that many CPUs. Every ring has a control page. */
static uint64_t locked_bytes(size_t ring_bytes, size_t cpus, size_t page_bytes)
{
	return (uint64_t)cpus *
	       (ring_bytes + plan_side_band_ring(ring_bytes, page_bytes) + 2 * page_bytes);
}

static size_t fit_ring(size_t wanted, size_t cpus, uint64_t budget, size_t page_bytes)
{
	while (wanted > page_bytes && locked_bytes(wanted, cpus, page_bytes) > budget)
		wanted /= 2;
	return wanted;
}

/* The kernel charges rings to an allowance that all of a user's processes share, first come first
 * served, and what is over to the limit of the process. The last to come must still fit. */
static uint64_t lockable_bytes(const struct host_facts *host, size_t cpus, uint64_t processes)
{
	if (!host || host->memlock_limit_bytes == UINT64_MAX)
		return UINT64_MAX;
	return MAX(host->memlock_limit_bytes,
		   (host->mlock_bytes_per_cpu * cpus + host->memlock_limit_bytes) / processes);
}

size_t plan_allowed_ring(size_t wanted, const struct host_facts *host, size_t cpus,
			 size_t page_bytes)
{
	return fit_ring(wanted, cpus, lockable_bytes(host, cpus, 1), page_bytes);
}

struct ring_sizes plan_rank_rings(size_t wanted, const struct host_facts *host,
				  struct node_share share, size_t page_bytes)
{
	size_t away_cpus = share.cpus - share.home_cpus;
	uint64_t ranks = share.ranks ? share.ranks
			 : away_cpus ? share.cpus / share.home_cpus
				     : share.cpus;
	uint64_t budget = lockable_bytes(host, share.cpus, ranks);
	uint64_t good_home =
		locked_bytes(MIN(wanted, LEAST_GOOD_RING_BYTES), share.home_cpus, page_bytes);
	size_t away = fit_ring(MAX(wanted / 4, page_bytes), away_cpus,
			       MIN(budget / 2, AWAY_RINGS_BYTES), page_bytes);
	uint64_t all_away = locked_bytes(away, away_cpus, page_bytes);

	if (all_away + good_home > budget)
		away = all_away = 0;

	/* A ring that was typed is not held to the fair share of memory. */
	uint64_t fair = share.typed ? UINT64_MAX : MAX(ALL_RINGS_BYTES / ranks, RANK_RINGS_BYTES);
	size_t home = fit_ring(wanted, share.home_cpus, MIN(budget - all_away, fair), page_bytes);

	return (struct ring_sizes){ home, MIN(away, home) };
}

bool plan_smaller_rings(struct ring_sizes *sizes, size_t page_bytes)
{
	if (sizes->home_bytes <= page_bytes)
		return false;
	sizes->home_bytes /= 2;
	if (sizes->away_bytes > page_bytes)
		sizes->away_bytes /= 2;
	return true;
}

size_t plan_away_stack_copy(size_t away_bytes, size_t stack_copy_bytes)
{
	return MIN(stack_copy_bytes, away_bytes / LEAST_SAMPLES_IN_AWAY_RING);
}

size_t plan_stack_copy(size_t ring_bytes, uint64_t samples_per_second)
{
	uint64_t samples = MAX(samples_per_second / FILLS_PER_SECOND, LEAST_SAMPLES_IN_RING);
	size_t bytes = ring_bytes / samples / KIB * KIB;

	return MIN(MAX(bytes, SMALLEST_STACK_COPY), DEFAULT_STACK_COPY);
}

uint64_t plan_sustainable_rate(size_t ring_bytes, size_t stack_copy_bytes)
{
	return MAX(ring_bytes / stack_copy_bytes, 1) * FILLS_PER_SECOND;
}
