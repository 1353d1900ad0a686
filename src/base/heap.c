#include "xperf/base/heap.h"

#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "xperf/base/macros.h"

#define HUGE_PAGE_BYTES (2 * MIB)
/* Enough for most profiles. Its pages are taken only when they are first used. */
#define HUGE_HEAP_BYTES (30 * MIB)
#define LARGEST_HEAP_BLOCK (2 * MIB)
#define SPARE_BYTES (8 * MIB)

#if defined(M_TRIM_THRESHOLD) && defined(MADV_HUGEPAGE)

static bool is_limited(int resource)
{
	struct rlimit limit;

	return getrlimit(resource, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

/* Page faults and TLB misses are up to a quarter of a report's time. The allocator
 * has no call for this, so it is made to grow by one block, which it then keeps. */
static void advise_huge_pages(void)
{
	uint8_t *block = malloc(HUGE_HEAP_BYTES);

	if (!block)
		return;

	size_t lead = -(uintptr_t)block % HUGE_PAGE_BYTES;

	if (madvise(block + lead, HUGE_HEAP_BYTES - HUGE_PAGE_BYTES, MADV_HUGEPAGE) == 0)
		mallopt(M_TRIM_THRESHOLD, SPARE_BYTES + HUGE_HEAP_BYTES);
	free(block);
}

void heap_keep_freed_memory(void)
{
	mallopt(M_TRIM_THRESHOLD, SPARE_BYTES);
	mallopt(M_MMAP_THRESHOLD, LARGEST_HEAP_BLOCK);
}

void heap_prefer_huge_pages(void)
{
	heap_keep_freed_memory();
	if (is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA))
		return;
	mallopt(M_MMAP_THRESHOLD, HUGE_HEAP_BYTES + HUGE_PAGE_BYTES);
	advise_huge_pages();
	mallopt(M_MMAP_THRESHOLD, LARGEST_HEAP_BLOCK);
}

#else

void heap_keep_freed_memory(void)
{
}

void heap_prefer_huge_pages(void)
{
}

#endif
