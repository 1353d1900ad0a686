/* Works out a frame's layout by running its function in the abstract: every value is some
 * register's first value plus a constant, or a word loaded from such an address, or unknown.
 *
 * Running on to a return shows directly where the caller's registers are. But a path can run past a
 * call that never returns, into data or other code, so the path with the fewest calls is preferred.
 * On ARM, where whole programs have no tables and data lies among the code, the function is also
 * run from its prologue to the place in question. */
#include "frame_analysis.h"

#include "control_flow.h"
#include "xperf/base/id_map.h"

enum {
	INSTRUCTION_LIMIT = 6000,
	STORE_LIMIT = 24,
	PROLOGUE_DISTANCE_LIMIT = 16384,
	ENDLESS_FUNCTION_LIMIT = 256, /* bytes */
	CALL_ALIGNMENT = 16, /* of the stack on x86 */
	UNKNOWN = UINT8_MAX, /* as a base */
};

static const struct unwind_value unknown = { .base = UNKNOWN };

struct store {
	struct unwind_value slot, value;
};

struct path {
	struct position at;
	uint8_t if_then; /* Thumb's IT state */
	uint8_t assumed; /* the condition taken to hold, or CONDITION_ALWAYS */
	bool has_called;
	uint8_t store_count;
	struct unwind_value sp_at_call;
	struct unwind_value registers[UNWIND_REGISTER_LIMIT];
	struct store stores[STORE_LIMIT];
};

struct search {
	const struct unwind_arch *arch;
	struct code *code;
	const struct position *goal; /* NULL: any return */
	VECTOR(struct path) paths; /* those with the fewest calls so far */
	VECTOR(struct path) later; /* those with one more */
	struct id_map seen;
	struct id_map literals; /* by word */
	unsigned steps;
	bool crossed_call;
	bool is_endless; /* the function never returns, so a path can run on into the next */
	struct unwind_rule *rule;
};

static void search_clear(struct search *search)
{
	vector_clear(&search->paths);
	vector_clear(&search->later);
	id_map_clear(&search->seen);
	id_map_clear(&search->literals);
}

static bool same_value(struct unwind_value a, struct unwind_value b)
{
	return a.base == b.base && a.offset == b.offset && a.loads == b.loads &&
	       a.addend == b.addend;
}

static struct unwind_value initial(unsigned number)
{
	return (struct unwind_value){ .base = number };
}

static struct unwind_value plus(struct unwind_value value, int32_t amount)
{
	bool overflows = value.loads ? __builtin_add_overflow(value.addend, amount, &value.addend)
				     : __builtin_add_overflow(value.offset, amount, &value.offset);

	return overflows || value.base == UNKNOWN ? unknown : value;
}

static struct unwind_value load(const struct path *path, struct unwind_value address)
{
	if (address.base == UNKNOWN || address.loads)
		return unknown;
	address.loads = true;
	for (unsigned i = 0; i < path->store_count; i++)
		if (same_value(path->stores[i].slot, address))
			return path->stores[i].value;
	return address;
}

static void store(const struct search *search, struct path *path, struct unwind_value address,
		  struct unwind_value value)
{
	unsigned i = 0;

	if (address.base != search->arch->registers.sp || address.loads)
		return;
	address.loads = true;
	while (i < path->store_count && !same_value(path->stores[i].slot, address))
		i++;
	if (i == STORE_LIMIT) /* registers are saved first, so this is a mere variable */
		return;
	path->store_count += i == path->store_count;
	path->stores[i] = (struct store){ address, value };
}

static void apply(const struct search *search, struct path *path, const struct effect *effect)
{
	struct unwind_value *subject = &path->registers[effect->subject];
	struct unwind_value address = plus(path->registers[effect->base], effect->offset);

	if (effect->kind == EFFECT_STORE)
		store(search, path, address, *subject);
	else if (effect->kind == EFFECT_LOAD)
		*subject = load(path, address);
	else
		*subject = effect->kind == EFFECT_SET ? address : unknown;
}

static void return_from_call(const struct unwind_arch *arch, struct path *path)
{
	for (unsigned i = 0; i < arch->registers.count; i++)
		if (!(arch->preserved & REGISTER_BIT(i)) && i != arch->registers.sp)
			path->registers[i] = unknown;
	path->has_called = true;
	path->sp_at_call = path->registers[arch->registers.sp];
}

/* For a path that has returned. */
static bool rule_from_return(const struct search *search, const struct path *path)
{
	const struct register_roles *roles = &search->arch->registers;
	struct unwind_value cfa = path->registers[roles->sp], to = path->registers[roles->pc];
	struct unwind_rule *rule = search->rule;

	if (cfa.base == UNKNOWN || to.base == UNKNOWN ||
	    (cfa.base == roles->sp && !cfa.loads && cfa.offset < 0))
		return false;
	if (!to.loads && !same_value(to, initial(roles->link)))
		return false;
	/* Calls from no frame are rare; more often it has run on into the next function. */
	rule->is_doubtful = path->has_called && roles->link == roles->pc &&
			    same_value(to, load(path, path->sp_at_call));
	rule->cfa = cfa;
	rule->return_address = to;
	for (unsigned i = 0; i < roles->count; i++)
		if (search->arch->preserved & REGISTER_BIT(i) &&
		    path->registers[i].base != UNKNOWN &&
		    !same_value(path->registers[i], initial(i)))
			unwind_rule_save(rule, i, path->registers[i]);
	return true;
}

/* For a path from the prologue: the first values are the caller's. */
static bool rule_from_prologue(const struct search *search, const struct path *path)
{
	const struct register_roles *roles = &search->arch->registers;
	struct unwind_rule rule = { .cfa = unknown, .return_address = unknown };
	const uint8_t bases[] = { roles->fp, 7, roles->sp }; /* Thumb's frame pointer is r7 */
	uint64_t wanted = search->arch->preserved | REGISTER_BIT(roles->link);
	int32_t pushed = roles->link == roles->pc ? search->arch->word_size : 0; /* by the call */

	for (size_t i = 0; i < ARRAY_SIZE(bases); i++) {
		struct unwind_value value = path->registers[bases[i]];

		if (value.base == roles->sp && !value.loads && value.offset > INT32_MIN)
			rule.cfa = plus(plus(initial(bases[i]), -value.offset), pushed);
	}
	for (unsigned i = 0; i < path->store_count; i++) {
		unsigned saved = path->stores[i].value.base;
		struct unwind_value slot = unwind_slot(
			UNWIND_CFA, (int32_t)((uint32_t)path->stores[i].slot.offset - pushed));

		if (saved == UNKNOWN || !same_value(path->stores[i].value, initial(saved)) ||
		    !(wanted & REGISTER_BIT(saved)))
			continue;
		wanted &= ~REGISTER_BIT(saved);
		if (saved == roles->link)
			rule.return_address = slot;
		else
			unwind_rule_save(&rule, saved, slot);
	}
	if (pushed)
		rule.return_address = unwind_slot(UNWIND_CFA, -pushed);
	/* Outside the frame's lifetime, the return address is in its register. */
	if (rule.return_address.base == UNKNOWN ||
	    (rule.cfa.base == roles->sp && rule.return_address.offset < -rule.cfa.offset))
		rule.return_address = path->registers[roles->link].base == roles->link
					      ? initial(roles->link)
					      : unknown;
	if (rule.cfa.base == UNKNOWN || rule.return_address.base == UNKNOWN)
		return false;
	*search->rule = rule;
	return true;
}

static void fork_path(struct search *search, const struct path *path, struct position at)
{
	vector_push(&search->paths, *path)->at = at;
}

static void fork_table(struct search *search, const struct path *path, unsigned entry_size)
{
	uint64_t targets[TABLE_TARGET_LIMIT];
	size_t count = find_table_targets(search->code, path->at.offset, entry_size, targets);

	for (size_t i = 0; i < count && search->paths.count < INSTRUCTION_LIMIT; i++)
		fork_path(search, path, (struct position){ targets[i], true });
}

/* Steps past an instruction, and says whether it runs on this path. If it may or may not, the other
 * outcome becomes a path of its own. */
static bool advance(struct search *search, struct path *path, const struct instruction *instruction)
{
	unsigned condition = path->if_then ? path->if_then >> 4 : instruction->condition;

	if (path->if_then & 7)
		path->if_then = (path->if_then & 0xe0) | (path->if_then << 1 & 0x1f);
	else
		path->if_then = instruction->if_then;
	path->at.offset += instruction->size;
	if (condition >= CONDITION_ALWAYS) {
		path->assumed = CONDITION_ALWAYS;
		return true;
	}
	if (path->assumed / 2 == condition / 2)
		return path->assumed == condition;
	path->assumed = condition ^ 1;
	fork_path(search, path, path->at);
	path->assumed = condition;
	return true;
}

static bool may_enter(struct search *search, const struct path *path)
{
	return search->steps++ < INSTRUCTION_LIMIT &&
	       !(search->literals.entries.items &&
		 id_map_find(&search->literals, path->at.offset / 4)) &&
	       !id_map_put(&search->seen, path->at.offset * 16 + path->assumed)->number++;
}

/* A jump through a register is a tail call, not a switch, once the frame has been taken down. */
static bool leaves_by_tail_call(const struct search *search, struct path *path)
{
	const struct register_roles *roles = &search->arch->registers;
	struct unwind_value link = path->registers[roles->link], sp = path->registers[roles->sp];

	if (roles->link == roles->pc || !link.loads || sp.loads || link.base != sp.base ||
	    link.offset >= sp.offset)
		return false;
	path->registers[roles->pc] = link;
	return true;
}

/* On x86-64, a frame does not change after a call. */
static bool has_left_function(const struct search *search, const struct path *path)
{
	return path->at.offset > search->goal->offset + ENDLESS_FUNCTION_LIMIT ||
	       (search->arch->word_size == 8 && path->has_called &&
		!same_value(path->sp_at_call, path->registers[search->arch->registers.sp]));
}

/* On i386 it does, as arguments are pushed, but the stack is aligned at each call. A path that
 * began in the middle of a function, or has run on into the next, is out of step by a return
 * address. */
static bool is_misaligned_call(const struct search *search, const struct path *path,
			       const struct instruction *call)
{
	int64_t frame_bytes = 4 - (int64_t)path->registers[search->arch->registers.sp].offset;

	/* The routines that only load their return address, and return, need no alignment. */
	return search->arch->word_size == 4 && call->flow == FLOW_CALL &&
	       frame_bytes % CALL_ALIGNMENT &&
	       !code_matches(search->code, call->target + 2, "\x24\xc3", 2);
}

/* Runs a path until it ends or makes a call. True if it has given the rule. */
static bool follow(struct search *search, struct path *path)
{
	while (may_enter(search, path)) {
		struct position at = path->at;
		struct instruction instruction;

		if (search->is_endless && has_left_function(search, path))
			return false;
		if (search->goal && at.offset == search->goal->offset)
			return rule_from_prologue(search, path);
		decode_at(search->arch, search->code, at, &instruction);
		for (unsigned i = 0; i < instruction.literal_size; i += 4)
			id_map_put(&search->literals, (instruction.target + i) / 4);
		if (!advance(search, path, &instruction))
			continue;
		for (unsigned i = 0; i < instruction.effect_count; i++)
			apply(search, path, &instruction.effects[i]);

		switch (instruction.flow) {
		case FLOW_NEXT:
			break;
		case FLOW_JUMP:
			path->at = target_of(&instruction, at);
			break;
		case FLOW_BRANCH:
			fork_path(search, path, target_of(&instruction, at));
			break;
		case FLOW_TABLE:
			fork_table(search, path, instruction.entry_size);
			return false;
		case FLOW_CALL:
		case FLOW_INDIRECT_CALL:
			if (search->is_endless && is_misaligned_call(search, path, &instruction))
				return false;
			return_from_call(search->arch, path);
			vector_push(&search->later, *path);
			return false;
		case FLOW_INDIRECT_JUMP:
			return !search->goal && leaves_by_tail_call(search, path) &&
			       rule_from_return(search, path);
		case FLOW_RETURN:
		case FLOW_STUB_EXIT:
			return !search->goal && rule_from_return(search, path);
		default:
			return false;
		}
	}
	return false;
}

static bool run(struct search *search, struct position start, bool follows_call)
{
	struct path path = { .at = start, .assumed = CONDITION_ALWAYS };

	for (unsigned i = 0; i < search->arch->registers.count; i++)
		path.registers[i] = initial(i);
	path.registers[search->arch->registers.pc] = unknown;
	if (follows_call)
		return_from_call(search->arch, &path);
	search->crossed_call = follows_call;

	while (!follow(search, &path)) {
		if (!search->paths.count) {
			vector_for_each(waiting, &search->later)
				vector_push(&search->paths, *waiting);
			search->later.count = 0;
			search->crossed_call = true;
		}
		if (!search->paths.count)
			return false;
		path = search->paths.items[--search->paths.count];
	}
	return true;
}

/* Whether it only moves the stack pointer down, saving nothing but the given registers. */
static bool pushes_only(const struct unwind_arch *arch, const struct instruction *instruction,
			uint64_t registers, uint64_t *pushed)
{
	bool grows = false;

	*pushed = 0;
	for (unsigned i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];

		if (effect->base != arch->registers.sp || effect->offset >= 0)
			return false;
		if (effect->kind == EFFECT_STORE)
			*pushed |= REGISTER_BIT(effect->subject);
		else
			grows = effect->kind == EFFECT_SET && effect->subject == effect->base;
	}
	return grows && instruction->condition == CONDITION_ALWAYS && !(*pushed & ~registers);
}

/* Before it saves lr, a function may make room for its arguments. */
static struct position prologue_start(const struct unwind_arch *arch, struct code *code,
				      struct position push)
{
	struct position before = { push.offset - (push.is_thumb ? 2 : 4), push.is_thumb };
	struct instruction instruction;
	uint64_t pushed;

	decode_at(arch, code, before, &instruction);
	return pushes_only(arch, &instruction, 0xf, &pushed) ? before : push;
}

bool find_earlier_prologue(const struct unwind_arch *arch, struct code *code, uint64_t goal,
			   struct position *at)
{
	unsigned step = at->is_thumb ? 2 : 4;

	while (at->offset >= step && goal - at->offset + step <= PROLOGUE_DISTANCE_LIMIT) {
		struct instruction instruction;
		uint64_t pushed;

		at->offset -= step;
		decode_at(arch, code, *at, &instruction);
		if (pushes_only(arch, &instruction, UINT64_MAX, &pushed) &&
		    pushed & REGISTER_BIT(arch->registers.link))
			return true;
	}
	return false;
}

static bool analyse_from_prologue(const struct unwind_arch *arch, struct code *code,
				  struct position goal, struct unwind_rule *rule)
{
	struct position at = goal;

	for (unsigned i = 0;
	     i < PROLOGUE_CANDIDATE_LIMIT && find_earlier_prologue(arch, code, goal.offset, &at);
	     i++) {
		scoped(search) search = { .arch = arch, .code = code, .goal = &goal, .rule = rule };

		if (run(&search, prologue_start(arch, code, at), false))
			return true;
	}
	return false;
}

/* Instructions vary in length, so every byte is tried. The earliest that fits is taken, since a
 * later one would be in the middle of the prologue. */
static bool analyse_from_x86_prologue(const struct unwind_arch *arch, struct code *code,
				      struct position goal, struct unwind_rule *rule)
{
	struct position at = { goal.offset - MIN(goal.offset, (uint64_t)ENDLESS_FUNCTION_LIMIT),
			       false };

	for (; at.offset < goal.offset; at.offset++) {
		scoped(search) search = {
			.arch = arch, .code = code, .goal = &goal, .rule = rule, .is_endless = true
		};
		struct instruction instruction;
		uint64_t pushed;

		decode_at(arch, code, at, &instruction);
		if (pushes_only(arch, &instruction, UINT64_MAX, &pushed) &&
		    run(&search, at, false) && rule->cfa.offset % CALL_ALIGNMENT == 0)
			return true;
	}
	return false;
}

bool analyse_endless_frame(const struct unwind_arch *arch, struct code *code, struct position at,
			   struct unwind_rule *rule)
{
	/* On armhf, analyse_frame() has tried this. */
	if (arch->decode_thumb ||
	    !(arch->record_ends_frame ? analyse_from_x86_prologue
				      : analyse_from_prologue)(arch, code, at, rule))
		return false;
	rule->kind = RULE_CALL;
	rule->is_analysed = rule->is_doubtful = true;
	return true;
}

bool analyse_frame(const struct unwind_arch *arch, struct code *code, struct position at,
		   bool follows_call, struct unwind_rule *rule)
{
	scoped(search) onward = { .arch = arch, .code = code, .rule = rule };
	struct unwind_rule from_prologue = { 0 };
	bool found = run(&onward, at, follows_call);

	if (arch->decode_thumb && (!found || onward.crossed_call) &&
	    analyse_from_prologue(arch, code, at, &from_prologue)) {
		struct unwind_value slot =
			plus(from_prologue.cfa, from_prologue.return_address.offset);

		slot.loads = true;
		/* If they agree on that slot, the epilogue knows best what lies above it. */
		if (!found || (slot.base == rule->return_address.base &&
			       !same_value(slot, rule->return_address)))
			*rule = from_prologue;
		found = true;
	}
	if (found) {
		rule->kind = RULE_CALL;
		rule->is_analysed = true;
	}
	return found;
}
