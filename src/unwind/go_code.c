#include "go_code.h"

enum {
	SWITCHING_FUNCTION_LIMIT = 4096, /* in bytes; they are short pieces of assembly */
	CALLER_LIMIT = 65536,
};

static bool replaces_sp(const struct unwind_arch *arch, const struct instruction *instruction)
{
	for (unsigned i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];

		if (effect->subject == arch->registers.sp && effect->kind != EFFECT_STORE &&
		    (effect->kind != EFFECT_SET || effect->base != arch->registers.sp))
			return true;
	}
	return false;
}

/* How often the code before `at` replaces the stack pointer. False if that cannot be told. */
static bool count_switches(const struct unwind_arch *arch, struct code *code, uint64_t at,
			   unsigned *count)
{
	struct position next = { 0 };
	struct instruction instruction;

	if (!code->source->find_function(code->source->context, at, &next.offset) ||
	    at - next.offset > SWITCHING_FUNCTION_LIMIT)
		return false;
	for (*count = 0; next.offset < at; next.offset += instruction.size) {
		decode_at(arch, code, next, &instruction);
		if (!instruction.size)
			return false;
		*count += next.offset + instruction.size <= at && replaces_sp(arch, &instruction);
	}
	return true;
}

static bool is_return(const struct unwind_arch *arch, struct code *code, uint64_t at)
{
	struct instruction instruction;

	decode_at(arch, code, (struct position){ at, false }, &instruction);
	return instruction.flow == FLOW_RETURN;
}

void go_narrow_role(const struct unwind_arch *arch, struct code *code, uint64_t at,
		    bool is_interrupted, struct unwind_rule *rule)
{
	unsigned switches;

	if (rule->kind != RULE_CALL || rule->go_role <= GO_INJECTED)
		return;

	bool is_counted = count_switches(arch, code, at, &switches);

	/* A callback changes to the goroutine's stack, and then back. */
	if ((is_counted && (!switches || (rule->go_role == GO_CALLED_BACK && switches > 1))) ||
	    (is_interrupted && is_return(arch, code, at)))
		rule->go_role = GO_ORDINARY;
	else if (rule->go_role == GO_LEAVES_GOROUTINE)
		*rule = (struct unwind_rule){ .kind = RULE_ROOT };
	else if (rule->go_role == GO_CALLED_BACK && (!is_counted || !arch->record_ends_frame))
		rule->go_role = GO_SWITCHES;
}

bool go_find_only_call(const struct unwind_arch *arch, struct code *code, uint64_t start,
		       uint64_t callee, uint64_t *call)
{
	const struct rule_source *source = code->source;
	struct instruction instruction;
	unsigned count = 0;
	uint64_t owner;

	for (struct position at = { start, false };
	     source->find_function(source->context, at.offset, &owner) && owner == start;
	     at.offset += instruction.size) {
		decode_at(arch, code, at, &instruction);
		if (!instruction.size || at.offset - start > CALLER_LIMIT)
			return false;
		if (instruction.flow == FLOW_CALL && instruction.target == callee) {
			*call = at.offset + instruction.size - 1;
			count++;
		}
	}
	return count == 1;
}
