#include "skid.h"

#include <linux/perf_event.h>

static uint64_t first_address(struct cursor chain)
{
	uint64_t address = cursor_u64(&chain);

	return address < PERF_CONTEXT_MAX ? address : 0;
}

bool skid_choose_pc(uint64_t ip, bool is_precise, struct unwind_sample *input)
{
	uint64_t chained_pc = first_address(input->chain);
	uint64_t register_pc = unwind_sample_pc(input);

	/* The chain always starts at the interrupt. Among the registers, the kernel replaces the
	 * program counter with the precise one, and only some versions replace the rest as well. */
	if (chained_pc && chained_pc != ip && register_pc == ip) {
		input->pc = chained_pc;
		input->pc_trust = PC_MAY_NOT_FIT;
	} else if (!chained_pc && register_pc == ip && is_precise) {
		input->pc_trust = PC_MAY_NOT_FIT;
	}

	uint64_t pc = input->pc ?: register_pc ?: chained_pc;

	return pc && pc != ip;
}

void skid_rebase(const struct code_place *leaf, struct unwound_stack *stack)
{
	for (size_t i = 0; leaf && i < MIN(stack->count, SKID_DEPTH_LIMIT); i++) {
		/* Generated code has no known functions, and its stacks are inferred in any case.
		 */
		bool is_generated = !i && !leaf->rules && leaf->image == stack->frames[0].image;

		if (!is_generated && !unwind_same_function(leaf, &stack->frames[i]))
			continue;
		stack->frames += i;
		stack->count -= i;
		if (stack->doubt == DOUBT_NONE) {
			stack->doubt = DOUBT_LATER_STACK;
			stack->doubted_image = NULL;
		}
		return;
	}
	*stack = (struct unwound_stack){ .doubt = CUT_SKID };
}

size_t skid_find_in_kernel(struct frame_resolver *resolver, uint64_t ip, const uint64_t *chain,
			   size_t count)
{
	for (size_t i = 0; i < MIN(count, SKID_DEPTH_LIMIT); i++)
		if (frame_resolver_same_kernel_function(resolver, ip, chain[i] - (i > 0)))
			return i;
	return count;
}
