#include "record_clock.h"

#include <sys/mman.h>

#include "ring_set.h"
#include "xperf/base/clock.h"
#include "xperf/host/system.h"

/* Without high-resolution timers, the sample comes with the next tick. */
#define LONGEST_WAIT_NS (30 * NS_PER_MS)

uint64_t record_clock_offset_ns(const struct kernel_features *features)
{
	size_t page_bytes = sysconf(_SC_PAGESIZE);
	uint64_t until_ns = clock_read_ns(CLOCK_THREAD_CPUTIME_ID) + LONGEST_WAIT_NS;
	uint64_t offset_ns = 0;
	struct perf_event_attr attr;

	quiet_event_attr(features, &attr);
	attr.config = PERF_COUNT_SW_CPU_CLOCK;
	attr.sample_period = 100 * NS_PER_US;
	attr.sample_type = PERF_SAMPLE_TIME;
	attr.disabled = false;

	autoclose int fd = system_event_open(&attr, 0, -1, -1, 0);
	uint8_t *pages = fd < 0 ? NULL : system_ring_map(fd, 2 * page_bytes);

	if (!pages)
		return 0;

	struct ring ring = { .control = (void *)pages,
			     .data = pages + page_bytes,
			     .size = page_bytes };

	/* The timer sees only user space, so most of the time goes on looking at the ring. */
	for (unsigned spins = 1; !ring_filled(&ring); spins++)
		if (spins % 4096 == 0 && clock_read_ns(CLOCK_THREAD_CPUTIME_ID) > until_ns)
			break;
	if (ring_filled(&ring)) {
		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		memcpy(&offset_ns, ring.data + sizeof(struct perf_event_header), sizeof(offset_ns));
		offset_ns -= clock_monotonic_ns();
	}
	munmap(pages, 2 * page_bytes);
	return offset_ns;
}
