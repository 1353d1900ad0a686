#include "go_code.h"
#include "steps.h"

/* What the kernel pushes for a signal, with the largest vector registers. */
#define SIGNAL_FRAME_LIMIT (16 * KIB)

struct unwinder *unwinder_new(void)
{
	struct unwinder *unwinder = aligned_alloc(_Alignof(struct unwinder), sizeof(*unwinder));

	if (!unwinder)
		die_out_of_memory();
	return memset(unwinder, 0, sizeof(*unwinder));
}

void unwinder_free(struct unwinder *unwinder)
{
	free(unwinder);
}

/* The kernel followed frame pointers while it took the sample. If that way leads through the
 * outermost frame so far, gives the rest of it. */
static bool find_rest_of_chain(const struct unwinder *unwinder, uint64_t first_fp,
			       struct cursor *chain)
{
	const struct unwind_arch *arch = unwinder->walk.arch;
	uint64_t goal = unwinder->registers.values[arch->registers.fp], fp = first_fp;

	if (!arch->kernel_follows_records ||
	    !(unwinder->registers.known & REGISTER_BIT(arch->registers.fp)) ||
	    (goal < unwinder->registers.values[arch->registers.sp] &&
	     !walk_is_at_go_switch(&unwinder->walk)))
		return false;
	for (cursor_u64(chain); chain->left; cursor_u64(chain)) {
		if (fp == goal)
			return true;
		if (!stack_window_read(&unwinder->copy, fp, arch->word_size, &fp))
			break;
	}
	return false;
}

static enum stack_doubt continue_past_copy(struct unwinder *unwinder, uint64_t first_fp,
					   struct cursor chain)
{
	struct walk *walk = &unwinder->walk;
	enum stack_doubt cut = find_rest_of_chain(unwinder, first_fp, &chain)
				       ? walk_chain(walk, chain)
				       : CUT_BROKEN_CHAIN;

	if (cut == DOUBT_NONE || cut == CUT_LONG_CHAIN)
		return cut;
	bool would_help = walk->arch->kernel_follows_records && walk->count < USUAL_CHAIN_LIMIT &&
			  !walk->frame.rule->has_frame_record && !walk->frame.rule->go_role;

	return would_help ? CUT_BEYOND_COPY : CUT_TOO_DEEP;
}

static enum stack_doubt continue_in_goroutine(struct unwinder *unwinder, uint64_t first_fp,
					      struct cursor chain)
{
	struct walk *walk = &unwinder->walk;
	bool could_link = go_links_stacks(walk->arch) && !unwinder->lacks_registers && chain.left;

	if (could_link && find_rest_of_chain(unwinder, first_fp, &chain))
		return walk_chain(walk, chain);
	return could_link && walk->frame.rule->go_role >= GO_CALLS_C ? CUT_CGO_CHAIN
								     : walk_end_at_go_switch(walk);
}

static bool needs_red_zone(const struct unwinder *unwinder)
{
	const struct unwind_rule *rule = unwinder->walk.frame.rule;

	return rule->kind == RULE_CALL && !rule->is_analysed && rule->cfa.loads &&
	       rule->cfa.base == unwinder->walk.arch->registers.sp && rule->cfa.offset < 0;
}

/* Whether the walk stopped for want of a register that a full sample would have had. */
static bool misses_register(const struct unwinder *unwinder)
{
	const struct unwind_rule *rule = unwinder->walk.frame.rule;

	if (!unwinder->lacks_registers)
		return false;
	if (rule->kind == RULE_NONE)
		return is_unknown(unwinder, unwinder->walk.arch->registers.fp);
	return rule->kind == RULE_CALL && (is_unknown(unwinder, rule->cfa.base) ||
					   is_unknown(unwinder, rule->return_address.base));
}

static enum stack_doubt explain_loss(const struct walk *walk)
{
	const struct rule_cache *rules = walk->frame.place.rules;
	const struct unwind_rule *rule = walk->frame.rule;

	if (walk_is_full(walk))
		return CUT_TOO_DEEP;
	if (!rules)
		return CUT_NO_FILE;
	if (rules->source.is_stripped_go)
		return CUT_STRIPPED_GO;
	if (rule->kind == RULE_SWITCH)
		return CUT_SWITCHING;
	if (rule->kind != RULE_NONE && !rule->is_analysed)
		return CUT_DEAD_END;
	/* What starts a coroutine plants the start of a function as its return address. */
	return walk->frame.site != SITE_INTERRUPTED &&
			       frame_calls(&walk->frame, NULL) == REACH_NEVER
		       ? CUT_DEAD_END
		       : CUT_NO_TABLES;
}

uint64_t unwind_sample_pc(const struct unwind_sample *sample)
{
	if (!sample->arch)
		return 0;

	uint64_t bit = REGISTER_BIT(sample->arch->perf_numbers[sample->arch->registers.pc]);
	struct cursor values = sample->registers;

	cursor_array(&values, __builtin_popcountll(sample->register_mask & (bit - 1)), 8);
	return sample->register_mask & bit ? cursor_u64(&values) : 0;
}

/* False unless the sample has the program counter and the stack pointer. */
static bool load_registers(struct unwinder *unwinder, const struct unwind_sample *sample)
{
	const struct unwind_arch *arch = sample->arch;
	struct registers *registers = &unwinder->registers;
	struct cursor values = sample->registers;
	uint64_t by_perf_number[64], present = 0;

	if (!arch)
		return false;
	for (uint64_t rest = sample->register_mask; rest && values.left >= 8; rest &= rest - 1) {
		by_perf_number[__builtin_ctzll(rest)] = cursor_u64(&values);
		present |= rest & -rest;
	}
	unwinder->word_mask = arch->word_size == 8 ? UINT64_MAX : UINT32_MAX;
	registers->known = 0;
	registers->sp_is_bound = false;
	for (unsigned i = 0; i < arch->registers.count; i++) {
		if (present & REGISTER_BIT(arch->perf_numbers[i])) {
			registers->values[i] =
				by_perf_number[arch->perf_numbers[i]] & unwinder->word_mask;
			registers->known |= REGISTER_BIT(i);
		}
	}
	return registers->known & REGISTER_BIT(arch->registers.pc) &&
	       registers->known & REGISTER_BIT(arch->registers.sp);
}

static bool unwinds_alike(const struct walk *walk, uint64_t other_pc)
{
	struct walked_frame other;

	return walk_locate(walk, other_pc, true, &other) && other.rule == walk->frame.rule &&
	       (!other.place.rules || unwind_same_function(&other.place, &walk->frame.place));
}

/* A signal's handler may run on a stack of its own, far from that of the code that it interrupted.
 */
static bool is_on_another_stack(const struct unwinder *unwinder)
{
	const struct walk *walk = &unwinder->walk;
	uint64_t sp = unwinder->registers.values[walk->arch->registers.sp];

	return walk->count > 1 && walk->frame.site == SITE_INTERRUPTED &&
	       sp - unwinder->copy.address > unwinder->copy.bytes.left + SIGNAL_FRAME_LIMIT;
}

/* Returns DOUBT_NONE if the walk reaches the root, or else why not. */
static enum stack_doubt unwind_copy(struct unwinder *unwinder, const struct unwind_sample *sample)
{
	const struct register_roles *roles = &sample->arch->registers;
	uint64_t *values = unwinder->registers.values;
	uint64_t first_fp = values[roles->fp];
	struct walk *walk = &unwinder->walk;
	struct walked_frame leaf;

	if (!walk_locate(walk, sample->pc ?: values[roles->pc], true, &leaf))
		return CUT_DEAD_END;
	walk_push(walk, &leaf, values[roles->sp]);
	unwinder->lacks_registers = is_unknown(unwinder, roles->fp);
	unwinder->copy = (struct stack_window){ values[roles->sp], sample->stack };

	enum pc_trust trust = sample->pc_trust;

	/* Then it does not matter which of the two goes with the other registers. */
	if (sample->pc && unwinds_alike(walk, values[roles->pc]))
		trust = PC_UNCHECKED;

	enum step step = step_to_end(unwinder, trust);

	if (step == STEP_ROOT) {
		unwinder->root_sp = unwinder->registers.sp_is_bound ? 0 : values[roles->sp];
		return DOUBT_NONE;
	}
	if (walk->count == 1 && trust == PC_MAY_NOT_FIT && leaf.place.rules)
		return CUT_SKID;
	if (step == STEP_GO_SWITCH)
		return continue_in_goroutine(unwinder, first_fp, sample->chain);
	if (needs_red_zone(unwinder))
		return CUT_RED_ZONE;
	if (step == STEP_LOST)
		return misses_register(unwinder) ? CUT_UNKNOWN_REGISTER : explain_loss(walk);
	if (is_on_another_stack(unwinder))
		return continue_past_copy(unwinder, first_fp, sample->chain) ? CUT_SIGNAL_STACK
									     : DOUBT_NONE;
	unwinder->outrun_copy_end = unwinder->copy.address + sample->stack.left;
	return continue_past_copy(unwinder, first_fp, sample->chain);
}

static void walk_sample(struct unwinder *unwinder, const struct unwind_sample *sample,
			const struct unwind_process *process, bool may_take_fast_path)
{
	struct walk *walk = &unwinder->walk;

	*walk = (struct walk){ .arch = sample->arch,
			       .process = process,
			       .places = unwinder->places };
	unwinder->may_take_fast_path = may_take_fast_path;
	unwinder->root_sp = unwinder->outrun_copy_end = 0;
	unwinder->contradicts_pc = unwinder->took_fast_path = unwinder->fast_path_lost_too_much =
		false;
	walk_doubt(walk, load_registers(unwinder, sample) ? unwind_copy(unwinder, sample)
							  : walk_chain(walk, sample->chain));
}

struct unwound_stack unwind_stack(struct unwinder *unwinder, const struct unwind_sample *sample,
				  const struct unwind_process *process)
{
	const struct walk *walk = &unwinder->walk;

	/* The quick way checks no calls. */
	walk_sample(unwinder, sample, process, sample->pc_trust == PC_EXACT);
	if (unwinder->fast_path_lost_too_much)
		walk_sample(unwinder, sample, process, false);
	return (struct unwound_stack){
		.frames = unwinder->places,
		.count = walk->count,
		.doubt = walk->doubt,
		.doubted_image = walk->doubted_image,
		.contradicts_pc = unwinder->contradicts_pc,
		.root_sp = unwinder->root_sp,
		.outrun_copy_end = unwinder->outrun_copy_end,
		.needed_copy_bytes = unwinder->outrun_copy_end
					     ? unwinder->unread_address - unwinder->copy.address
					     : 0,
	};
}
