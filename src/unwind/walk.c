#include "walk.h"

#include <linux/perf_event.h>

#include "go_code.h"

static const struct unwind_rule no_rule;

static const struct unwind_arch *arch_of(const struct walk *walk)
{
	return walk->arch ?: walk->frame.place.rules ? walk->frame.place.rules->arch : NULL;
}

/* How many bits a pointer authentication code takes depends on how the kernel was built. */
static bool locate_signed(const struct walk *walk, uint64_t address, struct code_place *place)
{
	const struct unwind_arch *arch = arch_of(walk);

	for (unsigned i = 0; arch && arch->address_widths[i]; i++) {
		uint64_t plain = address & ((UINT64_C(1) << arch->address_widths[i]) - 1);

		if (plain != address && walk->process->locate(walk->process->context, plain, place))
			return true;
	}
	return false;
}

bool walk_locate(const struct walk *walk, uint64_t address, bool is_exact,
		 struct walked_frame *frame)
{
	struct code_place *place = &frame->place;
	uint64_t inside = address - !is_exact;

	if (!walk->process->locate(walk->process->context, inside, place) &&
	    !locate_signed(walk, inside, place))
		return false;
	frame->site = is_exact ? SITE_INTERRUPTED : SITE_CALL;
	frame->rule = &no_rule;
	if (place->rules && walk->arch &&
	    place->rules->arch->elf_machine != walk->arch->elf_machine)
		place->rules = NULL;
	if (!place->rules)
		return true;
	if (place->rules->arch->decode_thumb && address & 1 && place->file_offset) {
		place->file_offset--;
		frame->site = is_exact ? SITE_INTERRUPTED : SITE_THUMB_CALL;
	}
	frame->rule = rule_cache_find(place->rules, place->file_offset, frame->site);
	return true;
}

static bool is_root(const struct walked_frame *frame)
{
	return frame->rule->kind == RULE_ROOT || frame->rule->is_entry;
}

/* The C library seldom keeps frame pointers, so this is as far as most chains get. */
static bool is_startup(const struct walked_frame *frame)
{
	const struct rule_cache *rules = frame->place.rules;

	return rules && rules->source.is_startup(rules->source.context, frame->place.file_offset);
}

/* The kernel's chain has a caller only for a function that had set up its frame record. For any
 * other, the next address belongs to a caller further out. */
static void link_by_chain(struct walk *walk, const struct walked_frame *caller)
{
	const struct walked_frame *callee = &walk->frame;
	const struct unwind_arch *arch = arch_of(walk);

	/* Code that uses the register for data can send the kernel to a record that is long out of
	 * date, so after a gap every link is checked. */
	if (callee->rule->has_frame_record && arch->record_ends_frame &&
	    walk->doubt == DOUBT_NONE && !walk->has_changed_stacks)
		return;
	/* What starts a goroutine plants a return address that follows no call. */
	if (callee->rule->go_role && callee->rule->has_frame_record && is_root(caller))
		return;

	enum reach reach = frame_calls(caller, &callee->place);
	enum reach enough =
		walk->doubt == DOUBT_NONE || callee->rule->go_role ? REACH_REMOTELY : REACH_MAYBE;

	if (reach == REACH_SURELY || (reach >= enough && callee->rule->has_frame_record))
		return;
	if (reach == REACH_NEVER || callee->place.rules)
		walk_push_gap(walk);
	else
		walk_doubt(walk, DOUBT_FRAME_POINTER);
}

/* The code that throws exceptions overwrites the frame record that the kernel starts from. */
static bool may_be_switching(const struct walked_frame *frame)
{
	const struct rule_cache *rules = frame->place.rules;

	return frame->rule->kind == RULE_SWITCH ||
	       (rules && !frame->rule->has_frame_record &&
		rules->source.is_throwing(rules->source.context, frame->place.file_offset));
}

static bool may_leave_by_chain(const struct walked_frame *frame, bool continues_copy)
{
	if (is_root(frame) || may_be_switching(frame))
		return false;
	if (frame->rule->go_role && go_links_stacks(frame->place.rules->arch))
		return true;
	/* Outside the sampled function, code without a frame pointer uses the register for data. */
	return frame->rule->has_frame_record ||
	       !(is_startup(frame) || (continues_copy && frame->rule->kind != RULE_NONE));
}

enum stack_doubt walk_end_at_go_switch(const struct walk *walk)
{
	return walk->frame.rule->go_role == GO_CALLS_RUNTIME ? DOUBT_NONE : CUT_GO_STACK;
}

/* Links the function that changed stacks to `outer`, the next frame of the chain. Before Go 1.21
 * most such functions have no frame record, so the chain leaves out their caller. */
static bool enter_goroutine(struct walk *walk, const struct walked_frame *outer)
{
	struct rule_cache *rules = walk->frame.place.rules;
	struct walked_frame caller = *outer;

	if (!go_links_stacks(rules->arch) || outer->place.rules != rules ||
	    !rule_cache_go_caller(rules, walk->frame.place.file_offset, outer->place.file_offset,
				  &caller.place.file_offset))
		return false;
	if (walk->frame.rule->go_role == GO_CALLS_C_AND_BACK)
		walk_doubt(walk, DOUBT_FRAME_POINTER);
	walk->has_changed_stacks = true;
	if (caller.place.file_offset != outer->place.file_offset) {
		caller.rule = rule_cache_find(rules, caller.place.file_offset, caller.site);
		walk_push(walk, &caller, 0);
	}
	return true;
}

/* Notes in `at_switch` the walk as it was before it first entered a goroutine's stack. */
static enum stack_doubt follow_chain(struct walk *walk, struct cursor chain, struct walk *at_switch)
{
	bool continues_copy = walk->count;
	bool is_used_up = true;

	while (chain.left >= sizeof(uint64_t)) {
		uint64_t address = cursor_u64(&chain);
		bool is_leaf = !walk->count;
		struct walked_frame frame;

		if (address >= (uint64_t)PERF_CONTEXT_MAX)
			continue;
		is_used_up = !walk_is_full(walk) &&
			     (is_leaf || may_leave_by_chain(&walk->frame, continues_copy)) &&
			     walk_locate(walk, address, is_leaf, &frame) &&
			     (is_leaf || frame_calls(&frame, NULL) != REACH_NEVER ||
			      (walk->frame.rule->go_role && is_root(&frame)));
		if (!is_used_up)
			break;
		if (!is_leaf && walk_is_at_go_switch(walk)) {
			if (!at_switch->count)
				*at_switch = *walk;
			if (!enter_goroutine(walk, &frame))
				break;
		} else if (!is_leaf) {
			link_by_chain(walk, &frame);
		}
		walk_push(walk, &frame, 0);
	}
	if (!walk->count)
		return CUT_DEAD_END;
	if (is_root(&walk->frame) || is_startup(&walk->frame))
		return DOUBT_NONE;
	if (walk_is_at_go_switch(walk))
		return walk_end_at_go_switch(walk);
	if (is_used_up && walk->count >= USUAL_CHAIN_LIMIT)
		return CUT_LONG_CHAIN;
	if (may_be_switching(&walk->frame))
		return CUT_SWITCHING;
	return walk->frame.place.rules ? CUT_BROKEN_CHAIN : CUT_NO_FILE;
}

enum stack_doubt walk_chain(struct walk *walk, struct cursor chain)
{
	struct walk at_switch = { 0 };
	enum stack_doubt cut = follow_chain(walk, chain, &at_switch);

	/* Go moves a stack to resize it, and the frame pointer may still lead to the old one. So
	 * what was found there is kept only if every link holds. */
	if (!at_switch.count || ((cut == DOUBT_NONE || cut == CUT_LONG_CHAIN) &&
				 walk->doubt <= MAX(at_switch.doubt, DOUBT_FRAME_POINTER)))
		return cut;
	*walk = at_switch;
	return walk_end_at_go_switch(walk);
}
