/* Where each thread's frames end. The kernel copies on past them, through the environment or
 * thread-local storage and into whatever is mapped next, and that is often most of a copy.
 * One thread learns the ends from unwinding, while another trims copies by them. */
#pragma once

#include "xperf/base/macros.h"

#define STACK_END_SLOTS 4096

#define LARGEST_STACK_COPY (63 * KIB) /* a record must stay under 64 KiB */
#define TRIMMED_STACK_COPY KIB /* what the recorder keeps while it is short of time */

/* All zero knows nothing. Threads that share a slot take turns. */
struct stack_ends {
	struct stack_end {
		uint32_t tid; /* atomic */
		uint32_t low_bits; /* of the end; atomic; 0 if there is none */
		uint32_t identity;
		uint64_t end;
	} slots[STACK_END_SLOTS];
};

/* A sample of this thread was unwound from its copy alone, to a root with this stack pointer.
 * `identity` changes when the thread gets another program. */
void stack_ends_learn(struct stack_ends *ends, uint32_t tid, uint32_t identity, uint64_t root_sp);
/* One was not, from a copy that ended there. If that was our doing, the thread is left alone. */
void stack_ends_doubt(struct stack_ends *ends, uint32_t tid, uint64_t copy_end);

/* How much of a copy is of use. */
uint64_t stack_ends_trim(const struct stack_ends *ends, uint32_t tid, uint64_t sp, uint64_t size);
