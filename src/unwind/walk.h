/* One sample's walk towards the root. */
#pragma once

#include "rule_cache.h"
#include "stack_window.h"

/* The default of kernel.perf_event_max_stack, less room for the kernel's own frames. */
#define USUAL_CHAIN_LIMIT 100

struct walked_frame {
	struct code_place place;
	enum site_kind site;
	const struct unwind_rule *rule;
};

struct walk {
	const struct unwind_arch *arch; /* may be NULL if there are no registers */
	const struct unwind_process *process;
	struct code_place *places; /* room for UNWIND_FRAME_LIMIT */
	size_t count;
	struct walked_frame frame; /* the outermost so far */
	enum stack_doubt doubt; /* the gravest so far */
	void *doubted_image;
	bool has_changed_stacks; /* it has followed a frame pointer into a goroutine's stack */
};

/* False if there is no code there. `address` is a return address unless `is_exact`. */
bool walk_locate(const struct walk *walk, uint64_t address, bool is_exact,
		 struct walked_frame *frame);

static inline void walk_push(struct walk *walk, const struct walked_frame *frame, uint64_t sp)
{
	struct code_place *place = &walk->places[walk->count++];

	walk->frame = *frame;
	*place = frame->place;
	place->sp = sp;
	/* No call leads to a signal trampoline: the address is that of its first instruction. */
	place->file_offset += frame->rule->kind == RULE_SIGNAL && frame->site != SITE_INTERRUPTED;
}

/* Blames the outermost frame so far. A cut outranks all else, and a gap outranks a mere doubt. */
static inline void walk_doubt(struct walk *walk, enum stack_doubt doubt)
{
	if (doubt <= walk->doubt)
		return;
	walk->doubt = doubt;
	walk->doubted_image = walk->frame.place.image;
}

/* Marks that the caller of the outermost frame so far may be missing. */
static inline void walk_push_gap(struct walk *walk)
{
	walk_doubt(walk, DOUBT_SKIPPED_CALLER);
	walk->places[walk->count++] = (struct code_place){ .file_offset = UNWIND_GAP };
}

/* There must be room for a gap and a frame. */
static inline bool walk_is_full(const struct walk *walk)
{
	return walk->count + 2 > UNWIND_FRAME_LIMIT;
}

/* How sure it is that `caller` called `callee`, or if that is NULL, anything at all. */
static inline enum reach frame_calls(const struct walked_frame *caller,
				     const struct code_place *callee)
{
	if (!caller->place.rules || caller->rule->kind == RULE_SIGNAL)
		return REACH_MAYBE;
	return rule_cache_calls(caller->place.rules, caller->place.file_offset, caller->site,
				callee);
}

/* Whether the outermost frame is on a thread's stack, and its callers on a goroutine's. */
static inline bool walk_is_at_go_switch(const struct walk *walk)
{
	return walk->frame.rule->go_role >= GO_SWITCHES;
}

/* Why a stack that cannot go on from there ends: DOUBT_NONE if that counts as its root. */
enum stack_doubt walk_end_at_go_switch(const struct walk *walk);

/* Adds the frames of the kernel's chain, which starts with the leaf if the walk has none yet.
 * Returns DOUBT_NONE if they reach the root, or else why not. */
enum stack_doubt walk_chain(struct walk *walk, struct cursor chain);
