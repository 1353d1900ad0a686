#include "xperf/capture/buffer_plan.h"

#define FLAT_RING_BYTES (256 * KIB)
#define STACK_RING_BYTES (8 * MIB)
#define ALL_RINGS_BYTES (256 * MIB)
#define SMALLEST_STACK_COPY (2 * KIB)

/* A ring lasts for the inverse of this, in seconds. */
enum {
	FILLS_PER_SECOND = 32,
	LEAST_SAMPLES_IN_RING = 32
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

size_t plan_allowed_ring(size_t wanted, const struct host_facts *host, size_t cpus,
			 size_t page_bytes)
{
	if (host->memlock_limit_bytes == UINT64_MAX)
		return wanted;

	uint64_t each = host->mlock_bytes_per_cpu + host->memlock_limit_bytes / cpus;

	/* Every ring has a control page. */
	while (wanted > page_bytes &&
	       wanted + plan_side_band_ring(wanted, page_bytes) + 2 * page_bytes > each)
		wanted /= 2;
	return wanted;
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
