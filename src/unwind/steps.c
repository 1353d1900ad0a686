#include "steps.h"

#include "go_code.h"

/* A frame pointer further than this from the stack pointer is taken for some other value. */
#define FRAME_SIZE_LIMIT MIB

/* A function may keep this much below the stack pointer, where no copy begins. */
#define RED_ZONE_BYTES 128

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

/* Whether the rule's return address is that of an instruction that follows no call. */
static inline bool resumes_exactly(const struct unwind_rule *rule)
{
	return rule->kind == RULE_SIGNAL || rule->go_role == GO_INJECTED ||
	       rule->go_role == GO_CALLED_BACK;
}

/* Finds the caller by a rule, without entering it. */
static inline enum step find_caller(struct unwinder *unwinder, const struct unwind_rule *rule,
				    struct restored *caller, struct walked_frame *frame)
{
	struct walk *walk = &unwinder->walk;
	uint64_t sp = unwinder->registers.values[walk->arch->registers.sp];
	bool is_signal = resumes_exactly(rule);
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
	if (!resumes_exactly(rule) && !is_plausible(&unwinder->walk, &frame, needed)) {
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

/* A callback resumes the goroutine's stack under a made-up caller. The C functions that really
 * called it are on the thread's stack, so a gap stands for them. */
static enum step step_out_of_callback(struct unwinder *unwinder)
{
	struct walk *walk = &unwinder->walk;
	struct restored caller;
	struct walked_frame frame;
	enum step step = find_caller(unwinder, walk->frame.rule, &caller, &frame);

	if (step != STEP_DONE || !frame.rule->go_role)
		return STEP_LOST;
	walk_push_gap(walk);
	enter_caller(unwinder, &caller, &frame);
	walk->count--;
	unwinder->registers.known = REGISTER_BIT(walk->arch->registers.sp);
	return STEP_DONE;
}

static enum step step_out_of_go(struct unwinder *unwinder, enum reach needed)
{
	struct walk *walk = &unwinder->walk;
	const struct unwind_arch *arch = walk->arch;
	const struct unwind_rule *rule = walk->frame.rule;
	struct registers *registers = &unwinder->registers;
	uint64_t *fp = &registers->values[arch->registers.fp];

	if (rule->go_role == GO_CALLED_BACK)
		return step_out_of_callback(unwinder);
	if (walk_is_at_go_switch(walk))
		return go_links_stacks(arch) && !unwinder->lacks_registers &&
				       rule->go_role != GO_CALLS_C_AND_BACK &&
				       step_by_frame_pointer(unwinder, REACH_SURELY) == STEP_DONE
			       ? STEP_DONE
			       : STEP_GO_SWITCH;

	enum step step = step_by(unwinder, rule, needed);

	if (step != STEP_DONE)
		return step;
	/* An interrupted function has set up its frame record if the register points to it. */
	if (go_links_stacks(arch) &&
	    *fp == registers->values[arch->registers.sp] - 2 * arch->word_size)
		stack_window_read(&unwinder->copy, *fp, arch->word_size, fp);
	/* Go preserves no other register for its caller. */
	if (!walk->frame.rule->go_role)
		registers->known &= REGISTER_BIT(arch->registers.sp) |
				    (go_links_stacks(arch) ? REGISTER_BIT(arch->registers.fp) : 0);
	return step;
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
	if (rule->go_role && !rule->is_entry)
		return step_out_of_go(unwinder, needed);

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

/* For a function whose tables are wrong, or that has none and never returns. musl calls main() and
 * each thread's function from the latter kind, which it enters through a pointer. */
static enum step step_by_second_rule(struct unwinder *unwinder)
{
	struct walk *walk = &unwinder->walk;
	const struct code_place *place = &walk->frame.place;
	struct restored caller;
	struct walked_frame frame;

	if (!place->rules || walk_is_full(walk))
		return STEP_LOST;

	const struct unwind_rule *rule =
		rule_cache_second(place->rules, place->file_offset, walk->frame.site);

	if (rule->kind != RULE_CALL || find_caller(unwinder, rule, &caller, &frame) != STEP_DONE)
		return STEP_LOST;

	bool is_root = frame.rule->kind == RULE_ROOT || frame.rule->is_entry;

	if (frame_calls(&frame, place) <
	    (rule->is_doubtful && !is_root ? REACH_SURELY : REACH_REMOTELY))
		return STEP_LOST;
	enter_caller(unwinder, &caller, &frame);
	return STEP_DONE;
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

enum step step_to_end(struct unwinder *unwinder, enum pc_trust trust)
{
	enum reach needed = trust == PC_EXACT ? REACH_NEVER : REACH_REMOTELY;
	enum step step = step_out(unwinder, trust == PC_MAY_NOT_FIT ? REACH_SURELY : needed);

	while (step == STEP_DONE ||
	       (step == STEP_LOST && (trust == PC_EXACT || unwinder->walk.count > 1) &&
		step_by_second_rule(unwinder) == STEP_DONE)) {
		follow_fast_path(unwinder);
		step = step_out(unwinder, needed);
	}
	return step;
}
