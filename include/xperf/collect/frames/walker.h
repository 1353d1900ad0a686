/* From the state of a thread's processor to a sample's native frames, in user space and in the
 * kernel. Every source uses it. Not thread-safe. */
#pragma once

#include "xperf/collect/frames/resolver.h"
#include "xperf/collect/frames/sample.h"
#include "xperf/collect/frames/stack_ends.h"

enum cpu_mode {
	MODE_USER,
	MODE_KERNEL,
	MODE_GUEST_KERNEL,
	MODE_OTHER /* a guest's user space, or the hypervisor */
};

/* What a source saw of the thread. Any of the cursors may be empty. */
struct thread_state {
	enum cpu_mode mode;
	uint64_t ip;
	bool is_precise; /* `ip` may be from a moment before all the rest */

	/* Addresses of 64 bits: the interrupted one, and then return addresses. */
	struct cursor kernel_chain;
	struct cursor user_chain;
	bool has_user_frames; /* even if nothing here shows them */

	uint64_t register_abi; /* PERF_SAMPLE_REGS_ABI_32 or _64; 0 if there are no registers */
	uint64_t register_mask; /* 0 for the walker's */
	struct cursor registers; /* 64 bits for each bit of that */
	struct cursor stack; /* from the stack pointer up */
	uint64_t wanted_stack_bytes; /* how much of it the source asked for */
};

struct walker_options {
	const char *machine; /* of the kernel, as uname -m gives it; borrowed */
	uint64_t register_mask;
	struct stack_ends *stack_ends; /* borrowed, and told where stacks end; may be NULL */
	uint64_t largest_copy_bytes; /* that the source could take; 0 for the kernel's limit */
	bool has_no_chains; /* so frame pointers would get no further than a copy */
};

struct walker;

/* Borrows the resolver. */
NEVER_NULL struct walker *walker_new(struct frame_resolver *resolver,
				     const struct walker_options *options);
void walker_free(struct walker *walker); /* accepts NULL */

/* Gives the sample its frames, which last until the next call, and its doubt. It must have its
 * task and `has_stack`. Returns the file mapping that holds the sampled address, or NULL. */
const struct mapping *walker_add_frames(struct walker *walker, const struct thread_state *state,
					struct sample *sample);

/* Whether a larger copy would have given some stack more frames. */
bool walker_wants_larger_copies(const struct walker *walker);
