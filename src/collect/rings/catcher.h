/* Catches a thread where it was sampled, and reads its Python frames before it goes on.
 *
 * A sample wakes a reader that is bound to the same CPU. The kernel does that before it returns to
 * the thread, so if the reader preempts the thread, that has not run one more instruction. The
 * scheduler need not preempt it, though, and then the thread is elsewhere by the time of the
 * reading. So a reading is kept only if all of these hold:
 *
 * - the ring shows that the thread left the CPU right after the sample, and has not come back;
 * - after the reading it still belongs to this CPU, so it has not been running on another;
 * - the top of its native stack still has the bytes that the sample copied.
 *
 * The last matters: a scheduler that has put off the switch often makes it microseconds later, at
 * the thread's next system call. The kernel shows no registers of a preempted thread, so this is as
 * near to a proof as we can get. A thread that has gone on and come back to the same bytes would
 * pass, with a stack that it really had.
 *
 * Not thread-safe. */
#pragma once

#include "xperf/collect/rings/ring.h"
#include "xperf/collect/runtime/python/processes.h"

struct caught_stack {
	uint32_t tid;
	uint64_t time_ns; /* of its sample */
	struct python_stack *stack; /* owned */
};

struct caught_stacks {
	struct caught_stack *items;
	size_t count;
	size_t capacity;
};

void caught_stacks_clear(struct caught_stacks *stacks);

/* It borrows all that it points to, none of which may change meanwhile. */
struct catcher_options {
	const struct record_channels *channels;
	unsigned registers_after_sp;
	struct python_processes *processes;
};

struct catcher;

/* It only looks at the ring, which the drain empties. */
NEVER_NULL struct catcher *catcher_new(const struct catcher_options *options,
				       const struct ring *ring, int cpu);
void catcher_free(struct catcher *catcher); /* accepts NULL */

/* Call it on the ring's CPU. Appends what it can certify of the samples since the last call. */
void catcher_catch(struct catcher *catcher, struct caught_stacks *caught);
