/* A precise event gives the address at which it occurred, but x86 takes the registers, the stack
 * and the chain at the interrupt that follows. By then the program may be in another function. */
#pragma once

#include "xperf/collect/frames/resolver.h"

/* Frames further out than this are not searched for the sampled function. */
#define SKID_DEPTH_LIMIT 3

/* Whether a recording skids without saying so, as one may that another tool has rewritten. */
struct skid_evidence {
	uint64_t stacks;
	uint64_t contradictions;
};

static inline bool skid_is_evident(const struct skid_evidence *evidence)
{
	return evidence->contradictions >= 2 && evidence->contradictions * 20 >= evidence->stacks;
}

/* For a sample in user space: chooses the program counter from which to unwind, and how far to
 * trust it. Returns whether it differs from the sampled address. */
bool skid_choose_pc(uint64_t ip, bool is_precise, struct unwind_sample *input);

/* For a stack that was unwound from such a later place: makes its first frame the one in the
 * sampled function, or leaves it without frames if there is none. `leaf` may be NULL. */
void skid_rebase(const struct code_place *leaf, struct unwound_stack *stack);

/* The same for the kernel's part of a chain. Returns the index of that frame, or `count`. */
size_t skid_find_in_kernel(struct frame_resolver *resolver, uint64_t ip, const uint64_t *chain,
			   size_t count);
