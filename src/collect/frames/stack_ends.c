#include "xperf/collect/frames/stack_ends.h"

/* Where addresses are not randomised, a new program's frames may end a little above the old one's.
 */
#define MARGIN KIB
#define NEVER UINT64_MAX

static void set_end(struct stack_end *slot, uint64_t end)
{
	slot->end = end;
	__atomic_store_n(&slot->low_bits, end == NEVER ? 0 : (uint32_t)end, __ATOMIC_RELAXED);
}

void stack_ends_learn(struct stack_ends *ends, uint32_t tid, uint32_t identity, uint64_t root_sp)
{
	struct stack_end *slot = &ends->slots[tid % STACK_END_SLOTS];

	if (slot->tid != tid || slot->identity != identity) {
		set_end(slot, 0);
		slot->identity = identity;
		__atomic_store_n(&slot->tid, tid, __ATOMIC_RELEASE);
	}
	/* A coroutine's root may lie within the thread's own stack, so the highest counts. */
	if (root_sp + MARGIN > slot->end)
		set_end(slot, root_sp + MARGIN);
}

void stack_ends_doubt(struct stack_ends *ends, uint32_t tid, uint64_t copy_end)
{
	struct stack_end *slot = &ends->slots[tid % STACK_END_SLOTS];

	if (slot->tid == tid && (uint32_t)slot->end == (uint32_t)copy_end)
		set_end(slot, NEVER);
}

uint64_t stack_ends_trim(const struct stack_ends *ends, uint32_t tid, uint64_t sp, uint64_t size)
{
	const struct stack_end *slot = &ends->slots[tid % STACK_END_SLOTS];

	if (__atomic_load_n(&slot->tid, __ATOMIC_ACQUIRE) != tid)
		return size;

	uint32_t end = __atomic_load_n(&slot->low_bits, __ATOMIC_RELAXED);
	uint32_t distance = end - (uint32_t)sp;

	return end && distance >= MARGIN ? MIN(distance, size) : size;
}
