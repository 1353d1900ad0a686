#include "control_flow.h"

#include "xperf/base/id_map.h"

enum {
	REACH_INSTRUCTION_LIMIT = 2048,
	STUB_INSTRUCTION_LIMIT = 6,
	FUNCTION_SIZE_LIMIT = 65536,
	ENTRY_SIZE_LIMIT = 256,
	SWITCH_INSTRUCTION_LIMIT = 256,
	/* Between rewriting its frame and leaving, libgcc calls a hook for debuggers. */
	CALLS_BEFORE_SWITCH = 1,
	EXIT_INSTRUCTION_LIMIT = 3,
};

/* On x86, a short indirect call and the bytes before it can also read as a direct call. That one
 * then leads far outside the code. */
bool find_call_before(const struct unwind_arch *arch, struct code *code, struct position at,
		      struct instruction *call)
{
	bool found = false;

	for (const uint8_t *size = arch->call_sizes; *size; size++) {
		struct instruction next;

		decode_at(arch, code, (struct position){ at.offset - *size, at.is_thumb }, &next);
		if (next.size != *size ||
		    (next.flow != FLOW_CALL && next.flow != FLOW_INDIRECT_CALL))
			continue;
		if (found && (arch->decode_thumb || code_at(code, call->target).left))
			break;
		*call = next;
		found = true;
		if (call->flow == FLOW_INDIRECT_CALL)
			break;
	}
	return found;
}

size_t find_table_targets(struct code *code, uint64_t table, unsigned entry_size,
			  uint64_t targets[TABLE_TARGET_LIMIT])
{
	uint64_t end = UINT64_MAX; /* the table stops where the first case starts */
	size_t count = 0;

	for (uint64_t at = table; at < end && count < TABLE_TARGET_LIMIT; at += entry_size) {
		uint64_t target = table + 2 * bit_field(code_u32(code, at), 0, 8 * entry_size);

		if (target <= at)
			break;
		end = MIN(end, target);
		targets[count++] = target;
	}
	return count;
}

struct reach_search {
	VECTOR(struct position) queue;
	struct id_map seen;
};

static void reach_search_clear(struct reach_search *search)
{
	vector_clear(&search->queue);
	id_map_clear(&search->seen);
}

static void visit(struct reach_search *search, struct position at)
{
	if (!id_map_put(&search->seen, at.offset)->number++)
		vector_push(&search->queue, at);
}

/* Where the search cannot go on, the goal may still be another part of the same function. */
static enum reach unseen_reach(struct position at, uint64_t goal)
{
	return goal - at.offset + FUNCTION_SIZE_LIMIT < 2 * FUNCTION_SIZE_LIMIT ? REACH_MAYBE
										: REACH_REMOTELY;
}

enum reach analyse_reach(const struct unwind_arch *arch, struct code *code, struct position start,
			 uint64_t goal)
{
	scoped(reach_search) search = { 0 };
	enum reach verdict = REACH_NEVER;
	uint64_t if_then_end = 0;

	visit(&search, start);
	while (search.queue.count) {
		struct position at = search.queue.items[--search.queue.count];
		struct instruction instruction;

		decode_at(arch, code, at, &instruction);
		if (goal - at.offset < instruction.size)
			return REACH_SURELY;
		if (search.seen.entries.count > REACH_INSTRUCTION_LIMIT)
			return MAX(verdict, unseen_reach(at, goal));
		if (instruction.if_then)
			if_then_end = at.offset + 2 + 4 * (4 - __builtin_ctz(instruction.if_then));

		enum flow flow = instruction.flow;
		bool is_conditional = flow == FLOW_BRANCH ||
				      instruction.condition != CONDITION_ALWAYS ||
				      if_then_end - at.offset - 1 < 16;

		if (flow == FLOW_JUMP || flow == FLOW_BRANCH)
			visit(&search, target_of(&instruction, at));
		if (flow == FLOW_TABLE || flow == FLOW_INDIRECT_JUMP)
			verdict = MAX(verdict, unseen_reach(at, goal));
		if (flow == FLOW_STUB_EXIT)
			verdict = MAX(verdict, search.seen.entries.count <= STUB_INSTRUCTION_LIMIT
						       ? REACH_MAYBE
						       : REACH_REMOTELY);
		if (is_conditional || flow == FLOW_NEXT || flow == FLOW_CALL ||
		    flow == FLOW_INDIRECT_CALL)
			visit(&search,
			      (struct position){ at.offset + instruction.size, at.is_thumb });
	}
	return verdict;
}

static bool loads_stack_pointer(const struct unwind_arch *arch,
				const struct instruction *instruction, unsigned frame_base)
{
	for (unsigned i = 0; i < instruction->effect_count; i++) {
		const struct effect *effect = &instruction->effects[i];

		if (effect->subject != arch->registers.sp || effect->kind == EFFECT_STORE)
			continue;
		if (effect->kind != EFFECT_SET ||
		    (effect->base != arch->registers.sp && effect->base != frame_base))
			return true;
	}
	return false;
}

/* Searches up to the next calls, and leaves the places after them in the queue. */
static bool finds_switch(const struct unwind_arch *arch, struct code *code,
			 struct reach_search *search, unsigned frame_base)
{
	scoped(reach_search) after_calls = { 0 };

	while (search->queue.count && search->seen.entries.count < SWITCH_INSTRUCTION_LIMIT) {
		struct position at = search->queue.items[--search->queue.count];
		struct instruction instruction;

		decode_at(arch, code, at, &instruction);
		if (loads_stack_pointer(arch, &instruction, frame_base))
			return true;

		struct position next = { at.offset + instruction.size, at.is_thumb };
		enum flow flow = instruction.flow;

		if (flow == FLOW_JUMP || flow == FLOW_BRANCH)
			visit(search, target_of(&instruction, at));
		if (flow == FLOW_NEXT || flow == FLOW_BRANCH)
			visit(search, next);
		if (flow == FLOW_CALL || flow == FLOW_INDIRECT_CALL)
			visit(&after_calls, next);
	}
	vector_for_each(next, &after_calls.queue)
		visit(search, *next);
	return false;
}

/* The last instructions, which follow the switch. */
static bool is_leaving(const struct unwind_arch *arch, struct code *code, struct position at)
{
	struct instruction instruction = { .flow = FLOW_NEXT };

	for (unsigned i = 0; i < EXIT_INSTRUCTION_LIMIT && instruction.flow == FLOW_NEXT; i++) {
		decode_at(arch, code, at, &instruction);
		at.offset += instruction.size;
	}
	return instruction.flow == FLOW_RETURN || instruction.flow == FLOW_INDIRECT_JUMP ||
	       instruction.flow == FLOW_STUB_EXIT;
}

bool is_about_to_switch(const struct unwind_arch *arch, struct code *code, struct position at,
			unsigned frame_base)
{
	scoped(reach_search) search = { 0 };

	visit(&search, at);
	for (unsigned calls = 0; calls <= CALLS_BEFORE_SWITCH; calls++)
		if (finds_switch(arch, code, &search, frame_base))
			return true;
	return is_leaving(arch, code, at);
}

uint64_t find_entry_end(const struct unwind_arch *arch, struct code *code, struct position entry)
{
	uint64_t limit = entry.offset + ENTRY_SIZE_LIMIT;
	struct position at = entry;

	while (at.offset < limit) {
		struct instruction instruction;

		decode_at(arch, code, at, &instruction);
		at.offset += instruction.size;
		if (instruction.literal_size && instruction.target >= at.offset)
			limit = MIN(limit, instruction.target);
		if (instruction.flow != FLOW_NEXT && instruction.flow != FLOW_BRANCH &&
		    instruction.flow != FLOW_CALL && instruction.flow != FLOW_INDIRECT_CALL)
			break;
	}
	return at.offset;
}
