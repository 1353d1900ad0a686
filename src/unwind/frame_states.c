#include "xperf/unwind/frame_states.h"

#include <elf.h>

#include "position.h"
#include "xperf/base/vector.h"

#define WORD 8
#define LEAVING_INSTRUCTIONS 4
#define NO_SLOT (-1)
#define NO_REGISTER UINT8_MAX

enum state_kind {
	STATE_UNSEEN,
	STATE_FRAMED, /* the frame pointer leads to the return address */
	STATE_FRAMELESS, /* the frame pointer is still the caller's */
	STATE_LOST,
};

/* Before an instruction. Without a frame, the return address may be known to be in a slot, or in a
 * register. */
struct state {
	uint8_t kind;
	uint8_t holder;
	int16_t slot; /* its distance from the stack pointer; with a frame, how many are within it
		       */
};

struct frame_states {
	const struct unwind_arch *arch;
	size_t size;
	struct state at[]; /* at the first byte of an instruction, and at the last of a call */
};

struct analysis {
	struct frame_states *states;
	enum calling_convention convention;
	struct code code;
	VECTOR(uint32_t) pending;
	VECTOR(uint32_t) calls; /* their last bytes, until the way on from them is followed */
	bool is_sweeping; /* what the ways from the entry have shown is then final */
	bool builds_frame;
	bool jumps_without_frame; /* through a register, so perhaps within the function */
	bool leaves_foreign_frame;
};

static const struct state framed = { STATE_FRAMED, NO_REGISTER, 0 };
static const struct state lost = { STATE_LOST, NO_REGISTER, NO_SLOT };

static struct state frameless(int64_t slot, uint8_t holder)
{
	if (slot < 0 || slot > INT16_MAX)
		slot = NO_SLOT;
	return (struct state){ STATE_FRAMELESS, holder, (int16_t)slot };
}

static bool is_misplaced(struct state state)
{
	return state.kind == STATE_FRAMELESS && state.slot == NO_SLOT &&
	       state.holder == NO_REGISTER;
}

static struct state apply_frameless(struct analysis *it, struct state state,
				    const struct effect *effect)
{
	const struct register_roles *roles = &it->states->arch->registers;
	bool from_sp = effect->base == roles->sp && effect->kind != EFFECT_SPOIL;
	bool is_set = effect->kind == EFFECT_SET;
	bool has_slot = state.slot != NO_SLOT;

	/* A push stores below the stack pointer, and then moves it; see apply_all(). */
	if (effect->kind == EFFECT_STORE)
		return state;
	if (effect->subject == roles->sp) {
		it->leaves_foreign_frame |= is_set && effect->base == roles->fp;
		return frameless(is_set && from_sp && has_slot
					 ? (int64_t)state.slot - effect->offset
					 : NO_SLOT,
				 state.holder);
	}
	if (effect->subject == roles->fp) {
		if (!is_set || !from_sp || state.slot != (int64_t)effect->offset + WORD)
			return lost;
		it->builds_frame = true;
		return framed;
	}
	if (effect->kind == EFFECT_LOAD && from_sp && has_slot && effect->offset == state.slot)
		return frameless(state.slot, effect->subject);
	return effect->subject == state.holder ? frameless(state.slot, NO_REGISTER) : state;
}

static struct state apply(struct analysis *it, struct state state, const struct effect *effect)
{
	const struct register_roles *roles = &it->states->arch->registers;

	if (state.kind == STATE_FRAMELESS)
		return apply_frameless(it, state, effect);
	if (state.kind != STATE_FRAMED || effect->subject != roles->fp ||
	    effect->kind == EFFECT_STORE)
		return state;
	if (effect->kind == EFFECT_SPOIL || effect->base != roles->sp)
		return lost;
	if (effect->kind == EFFECT_LOAD && !state.slot)
		return frameless((int64_t)effect->offset + WORD, NO_REGISTER);
	if (state.slot == INT16_MAX)
		return lost;
	/* It builds a frame within its own, or leaves that. */
	state.slot += effect->kind == EFFECT_LOAD ? -1 : 1;
	return state;
}

static struct state apply_all(struct analysis *it, struct state state,
			      const struct instruction *instruction)
{
	const struct effect *first = instruction->effects;
	bool pushes_return_address = state.kind == STATE_FRAMELESS &&
				     instruction->effect_count == 2 &&
				     first->kind == EFFECT_STORE && first->offset == -WORD &&
				     first->subject == state.holder;

	if (pushes_return_address)
		return frameless(0, NO_REGISTER);
	for (unsigned i = 0; i < instruction->effect_count; i++)
		state = apply(it, state, &instruction->effects[i]);
	return state;
}

/* What holds whichever way was taken. It only ever loses knowledge, so the analysis ends. */
static struct state merge(struct state a, struct state b)
{
	if (a.kind != b.kind)
		return lost;
	if (a.kind != STATE_FRAMELESS)
		return a.slot == b.slot ? a : lost;
	return frameless(a.slot == b.slot ? a.slot : NO_SLOT,
			 a.holder == b.holder ? a.holder : NO_REGISTER);
}

static void reach(struct analysis *it, uint64_t offset, struct state state)
{
	if (offset >= it->states->size)
		return;

	struct state *known = &it->states->at[offset];

	if (known->kind != STATE_UNSEEN) {
		state = merge(*known, state);
		if (it->is_sweeping || memcmp(known, &state, sizeof(state)) == 0)
			return;
	}
	*known = state;
	vector_push(&it->pending, (uint32_t)offset);
}

static struct state after_call(const struct analysis *it, struct state state)
{
	if (state.kind != STATE_FRAMELESS)
		return state;
	return it->convention == CONVENTION_V8_FUNCTION ? framed
							: frameless(state.slot, NO_REGISTER);
}

static bool is_call(const struct instruction *step)
{
	return step->flow == FLOW_CALL || step->flow == FLOW_INDIRECT_CALL;
}

static void note_call(struct analysis *it, uint64_t last_byte, struct state state)
{
	if (last_byte >= it->states->size)
		return;

	struct state *known = &it->states->at[last_byte];

	if (known->kind != STATE_UNSEEN)
		state = merge(*known, state);
	*known = state;
	vector_push(&it->calls, (uint32_t)last_byte);
}

static void follow_jumps(struct analysis *it)
{
	while (it->pending.count) {
		uint32_t offset = it->pending.items[--it->pending.count];
		struct state state = it->states->at[offset];
		struct instruction step;

		decode_at(it->states->arch, &it->code, (struct position){ offset, false }, &step);
		if (is_call(&step)) {
			note_call(it, offset + step.size - 1, after_call(it, state));
			continue;
		}
		it->jumps_without_frame |=
			step.flow == FLOW_INDIRECT_JUMP && state.kind != STATE_FRAMED;
		state = apply_all(it, state, &step);
		if (step.flow == FLOW_JUMP || step.flow == FLOW_BRANCH)
			reach(it, step.target, state);
		if (step.flow == FLOW_NEXT || step.flow == FLOW_BRANCH)
			reach(it, offset + step.size, state);
	}
}

/* Jumps are believed before calls: after one that never returns comes some other block. */
static void follow(struct analysis *it, uint64_t start, struct state first)
{
	const struct state *at = it->states->at;

	reach(it, start, first);
	follow_jumps(it);
	for (size_t i = 0; i < it->calls.count; i++) {
		uint32_t call = it->calls.items[i];
		bool is_other_block =
			at[call].kind == STATE_FRAMED && at[call + 1].kind != STATE_UNSEEN;

		if (!is_other_block)
			reach(it, call + 1, at[call]);
		follow_jumps(it);
	}
	it->calls.count = 0;
}

/* A builtin that moves its arguments moves the return address too, in a loop that cannot be
 * followed. But that is on top again when it jumps to another function. */
static bool is_about_to_leave(struct analysis *it, uint64_t offset)
{
	const struct register_roles *roles = &it->states->arch->registers;
	struct instruction step = { .flow = FLOW_NEXT };

	for (int i = 0; i < LEAVING_INSTRUCTIONS && step.flow == FLOW_NEXT; i++) {
		decode_at(it->states->arch, &it->code, (struct position){ offset, false }, &step);
		for (unsigned j = 0; j < step.effect_count; j++)
			if (step.effects[j].subject == roles->sp ||
			    step.effects[j].kind == EFFECT_STORE)
				return false;
		offset += step.size;
	}
	return step.flow == FLOW_INDIRECT_JUMP;
}

/* Goes over the instructions of which the ways from the entry have shown nothing. */
static void sweep(struct analysis *it)
{
	struct state *at = it->states->at;
	bool has_frame = it->convention == CONVENTION_V8_FUNCTION ||
			 (it->builds_frame && !it->jumps_without_frame);

	it->is_sweeping = true;
	for (uint64_t offset = 0; offset < it->states->size;) {
		struct instruction step;

		decode_at(it->states->arch, &it->code, (struct position){ offset, false }, &step);
		if (at[offset].kind == STATE_UNSEEN && has_frame)
			follow(it, offset, framed);
		else if (at[offset].kind == STATE_UNSEEN && is_call(&step) &&
			 offset + step.size <= it->states->size)
			at[offset + step.size - 1] = framed;
		else if (is_misplaced(at[offset]) && is_about_to_leave(it, offset))
			at[offset].slot = 0;
		offset += step.size ?: 1;
	}
}

static size_t read_code(void *context, uint64_t offset, void *bytes, size_t size)
{
	const struct cursor *code = context;

	if (offset >= code->left)
		return 0;
	size = MIN(size, code->left - (size_t)offset);
	memcpy(bytes, code->next + offset, size);
	return size;
}

struct frame_states *frame_states_new(const struct unwind_arch *arch, struct cursor code,
				      enum calling_convention convention)
{
	if (!arch || arch->elf_machine != EM_X86_64 || code.left > FRAME_STATES_CODE_LIMIT)
		return NULL;

	size_t bytes = (code.left + 1) * sizeof(struct state);
	struct frame_states *states = xcalloc(1, sizeof(*states) + bytes);
	struct rule_source source = { .context = &code, .read_code = read_code };
	struct analysis it = { .states = states, .convention = convention, .code.source = &source };

	states->arch = arch;
	states->size = code.left;
	follow(&it, 0, frameless(convention == CONVENTION_V8_PROLOGUE ? WORD : 0, NO_REGISTER));
	if (it.leaves_foreign_frame && convention == CONVENTION_V8_BUILTIN) {
		memset(states->at, 0, bytes);
		follow(&it, 0, framed);
	}
	if (convention != CONVENTION_C)
		sweep(&it);
	code_clear(&it.code);
	vector_clear(&it.pending);
	vector_clear(&it.calls);
	return states;
}

void frame_states_free(struct frame_states *states)
{
	free(states);
}

bool frame_states_rule(const struct frame_states *states, uint64_t offset, struct unwind_rule *rule)
{
	if (!states || offset >= states->size)
		return false;

	const struct register_roles *roles = &states->arch->registers;
	struct state state = states->at[offset];

	if (state.kind == STATE_FRAMED) {
		rule->cfa = (struct unwind_value){ .base = roles->fp, .offset = 2 * WORD };
		rule->return_address = unwind_slot(UNWIND_CFA, -WORD);
		unwind_rule_save(rule, roles->fp, unwind_slot(UNWIND_CFA, -2 * WORD));
	} else if (state.kind != STATE_FRAMELESS || is_misplaced(state)) {
		return false;
	} else if (state.slot != NO_SLOT) {
		rule->cfa = (struct unwind_value){ .base = roles->sp, .offset = state.slot + WORD };
		rule->return_address = unwind_slot(UNWIND_CFA, -WORD);
	} else {
		rule->cfa = (struct unwind_value){ .base = roles->sp };
		rule->return_address = (struct unwind_value){ .base = state.holder };
	}
	rule->kind = RULE_CALL;
	rule->is_analysed = true;
	return true;
}
