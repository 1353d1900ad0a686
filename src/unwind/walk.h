/* One sample's walk towards the root. */
#pragma once

#include "rule_cache.h"
#include "stack_memory.h"

struct frame {
	struct code_place place;
	enum site_kind site;
	const struct unwind_rule *rule;
};

struct walk {
	const struct unwind_arch *arch; /* may be NULL if there are no registers */
	const struct unwind_process *process;
	struct code_place *places; /* room for UNWIND_FRAME_LIMIT */
	size_t count;
	struct frame frame; /* the outermost so far */
	bool is_inferred;
};

/* False if there is no code there. `address` is a return address unless `is_exact`. */
bool walk_locate(const struct walk *walk, uint64_t address, bool is_exact, struct frame *frame);

static inline void walk_push(struct walk *walk, const struct frame *frame)
{
	struct code_place *place = &walk->places[walk->count++];

	walk->frame = *frame;
	*place = frame->place;
	/* No call leads to a signal trampoline: the address is that of its first instruction. */
	place->file_offset += frame->rule->kind == RULE_SIGNAL && frame->site != SITE_INTERRUPTED;
}

/* How sure it is that `caller` called `callee`, or if that is NULL, anything at all. */
static inline enum reach frame_calls(const struct frame *caller, const struct code_place *callee)
{
	if (!caller->place.rules || caller->rule->kind == RULE_SIGNAL)
		return REACH_MAYBE;
	return rule_cache_calls(caller->place.rules, caller->place.file_offset, caller->site,
				callee);
}

/* Adds the frames of the kernel's chain, which starts with the leaf if the walk has none yet.
 * True if they reach the root. */
bool walk_chain(struct walk *walk, struct cursor chain);
