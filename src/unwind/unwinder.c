#include "sprint.h"

/* A frame pointer further than this from the stack pointer is taken for some other value. */
#define FRAME_SIZE_LIMIT MIB

/* A long copy may be a cut one, so its end is walked in full, to gather witnesses. */
#define LONG_COPY (8 * KIB)
#define WITNESSED_END (2 * KIB)

struct registers {
	uint64_t known; /* a bit for each */
	bool sp_is_bound; /* the true stack pointer may be higher */
	uint64_t values[UNWIND_CFA + 1];
};

struct unwinder {
	struct known_call known_calls[KNOWN_CALL_COUNT];
	struct walk walk;
	struct registers registers;
	struct stack_memory memory;
	uint64_t word_mask;
	uint64_t root_sp, outrun_copy_end; /* as in the result */
	bool may_sprint;
	bool has_sprinted;
	bool sprint_lost_too_much; /* the walk has to be done again without it */
	struct code_place places[UNWIND_FRAME_LIMIT];
	struct code_place chained[UNWIND_FRAME_LIMIT];
};

enum step {
	STEP_DONE,
	STEP_ROOT,
	STEP_PAST_COPY,
	STEP_LOST,
};

struct unwinder *unwinder_new(void)
{
	struct unwinder *unwinder = aligned_alloc(_Alignof(struct unwinder), sizeof(*unwinder));

	if (!unwinder)
		die_out_of_memory();
	return memset(unwinder, 0, sizeof(*unwinder));
}

void unwinder_free(struct unwinder *unwinder)
{
	if (unwinder)
		stack_memory_clear(&unwinder->memory);
	free(unwinder);
}

static inline uint64_t address_of(const struct unwinder *unwinder, struct unwind_value value)
{
	return (unwinder->registers.values[value.base] + value.offset) & unwinder->word_mask;
}

static inline enum step evaluate(struct unwinder *unwinder, struct unwind_value value,
				 uint64_t *result)
{
	if (!(unwinder->registers.known & REGISTER_BIT(value.base))) {
		unwinder->sprint_lost_too_much |= unwinder->has_sprinted;
		return STEP_LOST;
	}
	*result = address_of(unwinder, value);
	if (!value.loads)
		return STEP_DONE;
	if (!stack_memory_read(&unwinder->memory, *result, unwinder->walk.count - 1, result))
		return STEP_PAST_COPY;
	*result = (*result + value.addend) & unwinder->word_mask;
	return STEP_DONE;
}

/* What a rule makes of the registers, kept apart until the caller has been accepted. */
struct restored {
	uint64_t sp, return_address;
	uint64_t changed, lost;
	uint64_t values[UNWIND_REGISTER_LIMIT];
};

/* After a step by frame pointer on arm64, only the next frame record shows where the frame is. */
static bool recover_sp(struct unwinder *unwinder, const struct unwind_rule *rule)
{
	const struct unwind_arch *arch = unwinder->walk.arch;
	struct registers *registers = &unwinder->registers;
	struct unwind_value link = without_cfa(rule, rule->return_address);

	if (link.base != arch->registers.sp)
		return true;
	uint64_t sp = registers->values[arch->registers.fp] + arch->word_size - link.offset;

	if (!rule->has_frame_record || sp < registers->values[arch->registers.sp])
		return false;
	registers->values[arch->registers.sp] = sp;
	return true;
}

static inline enum step restore(struct unwinder *unwinder, const struct unwind_rule *rule,
				struct restored *caller)
{
	struct registers *registers = &unwinder->registers;
	unsigned sp = unwinder->walk.arch->registers.sp;
	if (registers->sp_is_bound && !recover_sp(unwinder, rule))
		return STEP_LOST;
	enum step step = evaluate(unwinder, rule->cfa, &caller->sp);

	if (step != STEP_DONE)
		return step;
	registers->values[UNWIND_CFA] = caller->sp;
	registers->known |= REGISTER_BIT(UNWIND_CFA);
	step = evaluate(unwinder, rule->return_address, &caller->return_address);
	caller->changed = caller->lost = 0;

	for (unsigned i = 0; i < rule->save_count && step == STEP_DONE; i++) {
		const struct unwind_save *save = &rule->saves[i];
		uint64_t slot = address_of(unwinder, save->value);

		/* Epilogues pop registers without saying so; the slot is then below the stack. */
		if (save->value.loads && slot < registers->values[sp])
			continue;
		step = evaluate(unwinder, save->value, &caller->values[save->target]);
		if (step == STEP_DONE) {
			caller->changed |= REGISTER_BIT(save->target);
		} else if (step == STEP_LOST || slot >= caller->sp) {
			caller->lost |= REGISTER_BIT(save->target);
			step = STEP_DONE;
		}
	}
	if (caller->changed & REGISTER_BIT(sp))
		caller->sp = caller->values[sp];
	return step;
}

static inline void enter_caller(struct unwinder *unwinder, const struct restored *caller,
				const struct frame *frame)
{
	struct registers *registers = &unwinder->registers;
	const struct unwind_arch *arch = unwinder->walk.arch;

	for (uint64_t rest = caller->changed; rest; rest &= rest - 1)
		registers->values[__builtin_ctzll(rest)] = caller->values[__builtin_ctzll(rest)];
	registers->values[arch->registers.sp] = caller->sp;
	registers->known = (registers->known & arch->preserved & ~caller->lost) | caller->changed |
			   REGISTER_BIT(arch->registers.sp);
	registers->sp_is_bound = false;
	walk_push(&unwinder->walk, frame);
}

/* Steps by a rule if the caller's code makes it at least `needed` that it called this frame. */
static enum step step_by(struct unwinder *unwinder, const struct unwind_rule *rule,
			 enum reach needed)
{
	struct walk *walk = &unwinder->walk;
	uint64_t sp = unwinder->registers.values[walk->arch->registers.sp];
	bool is_signal = rule->kind == RULE_SIGNAL;
	struct restored caller;
	struct frame frame;
	enum step step = restore(unwinder, rule, &caller);

	if (step != STEP_DONE)
		return step;
	/* Only a function that has made no call yet can do without a frame. */
	if (!is_signal &&
	    (caller.sp < sp || (caller.sp == sp && walk->frame.site != SITE_INTERRUPTED)))
		return STEP_LOST;
	if (!walk_locate(walk, caller.return_address, is_signal, &frame))
		return STEP_LOST;
	if (needed != REACH_NEVER && !is_signal && frame_calls(&frame, &walk->frame.place) < needed)
		return STEP_LOST;
	enter_caller(unwinder, &caller, &frame);
	return STEP_DONE;
}

static enum step step_by_frame_pointer(struct unwinder *unwinder, enum reach needed)
{
	const struct unwind_arch *arch = unwinder->walk.arch;
	struct registers *registers = &unwinder->registers;
	unsigned fp = arch->registers.fp, sp = arch->registers.sp;
	struct unwind_rule rule = {
		.kind = RULE_CALL,
		.cfa = { .base = fp, .offset = 2 * arch->word_size },
		.return_address = unwind_slot(fp, arch->word_size),
	};

	if (registers->values[fp] - registers->values[sp] > FRAME_SIZE_LIMIT ||
	    registers->values[fp] % arch->word_size)
		return STEP_LOST;
	unwind_rule_save(&rule, fp, unwind_slot(fp, 0));
	enum step step = step_by(unwinder, &rule, MAX(needed, REACH_REMOTELY));

	if (step == STEP_DONE) {
		registers->known &= REGISTER_BIT(fp) | REGISTER_BIT(sp);
		registers->sp_is_bound = !arch->record_ends_frame;
		unwinder->walk.is_inferred = true;
	}
	return step;
}

static inline enum step step_out(struct unwinder *unwinder, enum reach needed)
{
	const struct unwind_rule *rule = unwinder->walk.frame.rule;

	if (rule->kind == RULE_ROOT)
		return STEP_ROOT;
	if (unwinder->walk.count == UNWIND_FRAME_LIMIT)
		return STEP_LOST;
	if (rule->kind == RULE_NONE)
		return step_by_frame_pointer(unwinder, needed);

	enum reach rule_needs = rule->is_doubtful   ? REACH_SURELY
				: rule->is_analysed ? REACH_REMOTELY
						    : REACH_NEVER;
	enum step step = step_by(unwinder, rule, MAX(needed, rule_needs));

	if (step != STEP_DONE && rule->is_entry)
		return STEP_ROOT;
	return step == STEP_LOST && rule->is_analysed ? step_by_frame_pointer(unwinder, needed)
						      : step;
}

static void sprint_on(struct unwinder *unwinder)
{
	const struct register_roles *roles = &unwinder->walk.arch->registers;
	uint64_t pointers = REGISTER_BIT(roles->sp) | REGISTER_BIT(roles->fp);
	struct registers *registers = &unwinder->registers;
	struct stack_memory *memory = &unwinder->memory;
	struct sprint sprint = { .window = memory->is_live ? memory->live : memory->copy,
				 .sp = registers->values[roles->sp],
				 .fp = registers->values[roles->fp],
				 .checks_calls = memory->is_live };

	if (!unwinder->may_sprint || registers->sp_is_bound ||
	    (registers->known & pointers) != pointers ||
	    unwinder->walk.frame.site == SITE_INTERRUPTED ||
	    (memory->is_live && sprint.sp - memory->copy.address < memory->copy.bytes.left))
		return;
	if (!memory->is_live && sprint.window.bytes.left >= LONG_COPY)
		sprint.window.bytes.left -= WITNESSED_END;
	if (!sprint_run(&sprint, &unwinder->walk, unwinder->known_calls))
		return;
	registers->values[roles->sp] = sprint.sp;
	registers->values[roles->fp] = sprint.fp;
	registers->known = pointers;
	unwinder->has_sprinted = true;
	if (!memory->is_live)
		memory->witness_count = 0;
}

static enum step step_to_end(struct unwinder *unwinder, enum reach needed)
{
	enum step step;

	do {
		sprint_on(unwinder);
		step = step_out(unwinder, needed);
	} while (step == STEP_DONE);
	return step;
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
	    goal < unwinder->registers.values[arch->registers.sp])
		return false;
	for (cursor_u64(chain); chain->left; cursor_u64(chain)) {
		if (fp == goal)
			return true;
		if (!stack_window_read(&unwinder->memory.copy, fp, arch->word_size, &fp))
			break;
	}
	return false;
}

static bool continue_live(struct unwinder *unwinder)
{
	struct stack_memory *memory = &unwinder->memory;

	if (!stack_memory_go_live(memory, (unwinder->walk.count - 1) / 2))
		return false;
	if (!stack_memory_has_witnesses(memory) && step_out(unwinder, REACH_SURELY) != STEP_DONE)
		return false;
	return step_to_end(unwinder, REACH_MAYBE) == STEP_ROOT && stack_memory_is_unchanged(memory);
}

static bool extends(const struct walk *walk, const struct walk *start, size_t first)
{
	for (size_t i = first; i < start->count; i++)
		if (i == walk->count || walk->places[i].image != start->places[i].image ||
		    walk->places[i].file_offset != start->places[i].file_offset)
			return false;
	return true;
}

/* The chain is from the moment of the sample but seldom gets through the C library. The live
 * process gets there, but is believed only as long as it agrees with the chain. */
static enum unwind_outcome continue_past_copy(struct unwinder *unwinder, uint64_t first_fp,
					      struct cursor chain)
{
	struct walk *walk = &unwinder->walk, chained = *walk;
	size_t copied = walk->count;

	chained.places = unwinder->chained;
	bool chain_is_whole =
		find_rest_of_chain(unwinder, first_fp, &chain) && walk_chain(&chained, chain);

	if (continue_live(unwinder) && extends(walk, &chained, copied))
		return UNWIND_INFERRED;
	memcpy(walk->places + copied, chained.places + copied,
	       (chained.count - copied) * sizeof(*walk->places));
	walk->count = chained.count;
	return chain_is_whole ? UNWIND_INFERRED : UNWIND_TRUNCATED;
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

static enum unwind_outcome outcome_at_root(const struct walk *walk)
{
	return walk->is_inferred ? UNWIND_INFERRED : UNWIND_COMPLETE;
}

static enum unwind_outcome unwind_copy(struct unwinder *unwinder,
				       const struct unwind_sample *sample)
{
	const struct register_roles *roles = &sample->arch->registers;
	const uint64_t *values = unwinder->registers.values;
	uint64_t first_fp = values[roles->fp];
	struct walk *walk = &unwinder->walk;
	struct frame leaf;

	if (!walk_locate(walk, values[roles->pc], true, &leaf))
		return UNWIND_TRUNCATED;
	walk_push(walk, &leaf);
	stack_memory_start(&unwinder->memory, walk->process, sample->arch->word_size,
			   (struct stack_window){ values[roles->sp], sample->stack });

	enum step step = step_to_end(unwinder, REACH_NEVER);

	if (step == STEP_ROOT && !unwinder->registers.sp_is_bound)
		unwinder->root_sp = values[roles->sp];
	if (step == STEP_PAST_COPY)
		unwinder->outrun_copy_end = unwinder->memory.copy.address + sample->stack.left;

	if (step == STEP_PAST_COPY && unwinder->has_sprinted &&
	    unwinder->memory.witness_count < WITNESS_LIMIT)
		unwinder->sprint_lost_too_much = true;
	if (step == STEP_PAST_COPY && !unwinder->sprint_lost_too_much)
		return continue_past_copy(unwinder, first_fp, sample->chain);
	return step == STEP_ROOT ? outcome_at_root(walk) : UNWIND_TRUNCATED;
}

static enum unwind_outcome walk_sample(struct unwinder *unwinder,
				       const struct unwind_sample *sample,
				       const struct unwind_process *process, bool may_sprint)
{
	struct walk *walk = &unwinder->walk;

	*walk = (struct walk){ .arch = sample->arch,
			       .process = process,
			       .places = unwinder->places };
	unwinder->may_sprint = may_sprint;
	unwinder->root_sp = unwinder->outrun_copy_end = 0;
	unwinder->has_sprinted = unwinder->sprint_lost_too_much = false;
	if (load_registers(unwinder, sample))
		return unwind_copy(unwinder, sample);
	return walk_chain(walk, sample->chain) ? outcome_at_root(walk) : UNWIND_TRUNCATED;
}

struct unwound_stack unwind_stack(struct unwinder *unwinder, const struct unwind_sample *sample,
				  const struct unwind_process *process)
{
	enum unwind_outcome outcome = walk_sample(unwinder, sample, process, true);

	if (unwinder->sprint_lost_too_much)
		outcome = walk_sample(unwinder, sample, process, false);
	return (struct unwound_stack){ unwinder->places, unwinder->walk.count, outcome,
				       unwinder->root_sp, unwinder->outrun_copy_end };
}
