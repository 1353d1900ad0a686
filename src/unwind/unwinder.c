#include "fast_path.h"

/* A frame pointer further than this from the stack pointer is taken for some other value. */
#define FRAME_SIZE_LIMIT MIB

/* A function may keep this much below the stack pointer, where no copy begins. */
#define RED_ZONE_BYTES 128

/* What the kernel pushes for a signal, with the largest vector registers. */
#define SIGNAL_FRAME_LIMIT (16 * KIB)

struct registers {
	uint64_t known; /* a bit for each */
	bool sp_is_bound; /* the true stack pointer may be higher */
	uint64_t values[UNWIND_CFA + 1];
};

struct unwinder {
	struct known_call known_calls[KNOWN_CALL_COUNT];
	struct walk walk;
	struct registers registers;
	struct stack_window copy;
	uint64_t word_mask;
	uint64_t unread_address; /* the last one that lay outside the copy */
	uint64_t root_sp, outrun_copy_end; /* as in the result */
	bool contradicts_pc;
	bool lacks_registers; /* the sample has no frame pointer */
	bool may_take_fast_path;
	bool took_fast_path;
	bool fast_path_lost_too_much; /* the walk has to be done again without it */
	struct code_place places[UNWIND_FRAME_LIMIT];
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
		unwinder->fast_path_lost_too_much |= unwinder->took_fast_path;
		return STEP_LOST;
	}
	uint64_t address = *result = address_of(unwinder, value);

	if (!value.loads)
		return STEP_DONE;
	if (!stack_window_read(&unwinder->copy, address, unwinder->walk.arch->word_size, result)) {
		unwinder->unread_address = address;
		return unwinder->copy.address - address <= RED_ZONE_BYTES ? STEP_LOST
									  : STEP_PAST_COPY;
	}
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
				const struct walked_frame *frame)
{
	struct registers *registers = &unwinder->registers;
	const struct unwind_arch *arch = unwinder->walk.arch;

	for (uint64_t rest = caller->changed; rest; rest &= rest - 1)
		registers->values[__builtin_ctzll(rest)] = caller->values[__builtin_ctzll(rest)];
	registers->values[arch->registers.sp] = caller->sp;
	registers->known = (registers->known & arch->preserved & ~caller->lost) | caller->changed |
			   REGISTER_BIT(arch->registers.sp);
	registers->sp_is_bound = false;
	walk_push(&unwinder->walk, frame, caller->sp);
}

/* Finds the caller by a rule, without entering it. */
static inline enum step find_caller(struct unwinder *unwinder, const struct unwind_rule *rule,
				    struct restored *caller, struct walked_frame *frame)
{
	struct walk *walk = &unwinder->walk;
	uint64_t sp = unwinder->registers.values[walk->arch->registers.sp];
	bool is_signal = rule->kind == RULE_SIGNAL;
	enum step step = restore(unwinder, rule, caller);

	if (step != STEP_DONE)
		return step;
	/* Only a function that has made no call yet can do without a frame. */
	if (!is_signal &&
	    (caller->sp < sp || (caller->sp == sp && walk->frame.site != SITE_INTERRUPTED)))
		return STEP_LOST;
	return walk_locate(walk, caller->return_address, is_signal, frame) ? STEP_DONE : STEP_LOST;
}

/* Whether the caller's code makes it at least `needed` that it called the outermost frame. */
static bool is_plausible(const struct walk *walk, const struct walked_frame *caller,
			 enum reach needed)
{
	/* What starts a coroutine or a goroutine plants a return address that follows no call. */
	if (caller->rule->kind == RULE_ROOT && !walk->frame.rule->is_analysed &&
	    needed < REACH_SURELY)
		return true;
	if (needed != REACH_NEVER)
		return frame_calls(caller, &walk->frame.place) >= needed;
	/* Hand-written code is apt to move the stack pointer without telling its tables. */
	return walk->frame.site != SITE_INTERRUPTED || frame_calls(caller, NULL) != REACH_NEVER;
}

static enum step step_by(struct unwinder *unwinder, const struct unwind_rule *rule,
			 enum reach needed)
{
	struct restored caller;
	struct walked_frame frame;
	enum step step = find_caller(unwinder, rule, &caller, &frame);

	if (step != STEP_DONE)
		return step;
	if (rule->kind != RULE_SIGNAL && !is_plausible(&unwinder->walk, &frame, needed)) {
		unwinder->contradicts_pc = unwinder->walk.count == 1 && !rule->is_analysed &&
					   frame_calls(&frame, NULL) != REACH_NEVER;
		return STEP_LOST;
	}
	enter_caller(unwinder, &caller, &frame);
	return STEP_DONE;
}

/* On x86, a function that has not set up its frame has its return address on top of the stack, or
 * just under the frame pointer that it has pushed. */
static bool has_return_address_on_top(const struct unwinder *unwinder)
{
	const struct walk *walk = &unwinder->walk;
	const struct unwind_arch *arch = walk->arch;
	uint64_t sp = unwinder->registers.values[arch->registers.sp];
	uint64_t fp = unwinder->registers.values[arch->registers.fp];

	if (walk->frame.site != SITE_INTERRUPTED || !arch->record_ends_frame)
		return false;
	for (uint64_t slot = sp; slot < MIN(fp, sp + 2 * arch->word_size);
	     slot += arch->word_size) {
		struct walked_frame frame;
		uint64_t word;

		if (stack_window_read(&unwinder->copy, slot, arch->word_size, &word) &&
		    walk_locate(walk, word, false, &frame) &&
		    frame_calls(&frame, NULL) != REACH_NEVER)
			return true;
	}
	return false;
}

/* If the function keeps no frame pointer, the register still leads to some caller further out. */
static enum step step_by_frame_pointer(struct unwinder *unwinder, enum reach needed)
{
	struct walk *walk = &unwinder->walk;
	const struct unwind_arch *arch = walk->arch;
	struct registers *registers = &unwinder->registers;
	unsigned fp = arch->registers.fp, sp = arch->registers.sp;
	struct unwind_rule rule = {
		.kind = RULE_CALL,
		.cfa = { .base = fp, .offset = 2 * arch->word_size },
		.return_address = unwind_slot(fp, arch->word_size),
	};
	struct restored caller;
	struct walked_frame frame;

	if (registers->values[fp] - registers->values[sp] > FRAME_SIZE_LIMIT ||
	    registers->values[fp] % arch->word_size)
		return STEP_LOST;
	unwind_rule_save(&rule, fp, unwind_slot(fp, 0));

	enum step step = find_caller(unwinder, &rule, &caller, &frame);

	if (step != STEP_DONE)
		return step;

	enum reach reach = frame_calls(&frame, &walk->frame.place);

	if (reach < MAX(needed, REACH_REMOTELY))
		return STEP_LOST;
	if (reach != REACH_SURELY &&
	    (walk->frame.place.rules || has_return_address_on_top(unwinder)))
		walk_push_gap(walk);
	else if (reach != REACH_SURELY)
		walk_doubt(walk, DOUBT_FRAME_POINTER);
	enter_caller(unwinder, &caller, &frame);
	registers->known &= REGISTER_BIT(fp) | REGISTER_BIT(sp);
	registers->sp_is_bound = !arch->record_ends_frame;
	if (registers->sp_is_bound)
		walk->places[walk->count - 1].sp = 0;
	return STEP_DONE;
}

static bool is_unknown(const struct unwinder *unwinder, unsigned number)
{
	return number != UNWIND_CFA && !(unwinder->registers.known & REGISTER_BIT(number));
}

/* For a frame whose base register is neither in the sample nor saved by a callee. The function's
 * code says where it points, and the call that is found there has to bear that out. */
static enum step step_by_deduced_base(struct unwinder *unwinder, enum reach needed)
{
	const struct walked_frame *frame = &unwinder->walk.frame;
	struct registers *registers = &unwinder->registers;
	unsigned base = frame->rule->cfa.base;
	uint32_t distance;

	if (!is_unknown(unwinder, base) || registers->sp_is_bound ||
	    !rule_cache_frame_base(frame->place.rules, frame->place.file_offset, frame->site,
				   &distance))
		return STEP_LOST;
	registers->values[base] = registers->values[unwinder->walk.arch->registers.sp] + distance;
	registers->known |= REGISTER_BIT(base);

	enum step step = step_by(unwinder, frame->rule, MAX(needed, REACH_REMOTELY));

	if (step != STEP_DONE)
		registers->known &= ~REGISTER_BIT(base);
	return step;
}

static enum step step_without_rule(struct unwinder *unwinder, enum reach needed)
{
	const struct walk *walk = &unwinder->walk;
	const struct unwind_process *process = walk->process;

	if (walk->frame.place.rules || !process->generated_rule)
		return step_by_frame_pointer(unwinder, needed);
	struct generated_frame frame = {
		.arch = walk->arch,
		.ip = walk->frame.place.file_offset,
		.is_interrupted = walk->frame.site == SITE_INTERRUPTED,
		.registers = unwinder->registers.values,
		.known_registers = unwinder->registers.known,
		.stack_address = unwinder->copy.address,
		.stack = unwinder->copy.bytes,
	};
	struct unwind_rule rule = { 0 };

	if (!process->generated_rule(process->context, &frame, &rule))
		return step_by_frame_pointer(unwinder, needed);
	if (rule.kind == RULE_ROOT)
		return STEP_ROOT;
	return rule.kind == RULE_SWITCH ? STEP_LOST : step_by(unwinder, &rule, needed);
}

static inline enum step step_out(struct unwinder *unwinder, enum reach needed)
{
	const struct unwind_rule *rule = unwinder->walk.frame.rule;

	if (rule->kind == RULE_ROOT)
		return STEP_ROOT;
	if (rule->kind == RULE_SWITCH || walk_is_full(&unwinder->walk))
		return STEP_LOST;
	if (rule->kind == RULE_NONE)
		return step_without_rule(unwinder, needed);

	enum reach rule_needs = rule->is_doubtful   ? REACH_SURELY
				: rule->is_analysed ? REACH_REMOTELY
						    : REACH_NEVER;
	enum step step = step_by(unwinder, rule, MAX(needed, rule_needs));

	if (step == STEP_DONE)
		return step;
	if (step == STEP_LOST && unwinder->lacks_registers)
		step = step_by_deduced_base(unwinder, MAX(needed, rule_needs));
	if (step != STEP_DONE && rule->is_entry)
		return STEP_ROOT;
	return step == STEP_LOST && rule->is_analysed ? step_by_frame_pointer(unwinder, needed)
						      : step;
}

static void follow_fast_path(struct unwinder *unwinder)
{
	const struct register_roles *roles = &unwinder->walk.arch->registers;
	uint64_t pointers = REGISTER_BIT(roles->sp) | REGISTER_BIT(roles->fp);
	struct registers *registers = &unwinder->registers;
	struct fast_path fast_path = { .window = unwinder->copy,
				       .sp = registers->values[roles->sp],
				       .fp = registers->values[roles->fp] };

	if (!unwinder->may_take_fast_path || registers->sp_is_bound ||
	    (registers->known & pointers) != pointers ||
	    unwinder->walk.frame.site == SITE_INTERRUPTED ||
	    !fast_path_run(&fast_path, &unwinder->walk, unwinder->known_calls))
		return;
	registers->values[roles->sp] = fast_path.sp;
	registers->values[roles->fp] = fast_path.fp;
	registers->known = pointers;
	unwinder->took_fast_path = true;
}

static enum step step_to_end(struct unwinder *unwinder, enum pc_trust trust)
{
	enum reach needed = trust == PC_EXACT ? REACH_NEVER : REACH_REMOTELY;
	enum step step = step_out(unwinder, trust == PC_MAY_NOT_FIT ? REACH_SURELY : needed);

	while (step == STEP_DONE) {
		follow_fast_path(unwinder);
		step = step_out(unwinder, needed);
	}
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
			  !walk->frame.rule->has_frame_record && !walk->frame.rule->is_go;

	return would_help ? CUT_BEYOND_COPY : CUT_TOO_DEEP;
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
