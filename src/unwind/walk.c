#include "walk.h"

#include <linux/perf_event.h>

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

bool walk_locate(const struct walk *walk, uint64_t address, bool is_exact, struct frame *frame)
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

static bool is_root(const struct frame *frame)
{
	return frame->rule->kind == RULE_ROOT || frame->rule->is_entry;
}

/* The C library seldom keeps frame pointers, so this is as far as most chains get. */
static bool is_startup(const struct frame *frame)
{
	const struct rule_cache *rules = frame->place.rules;

	return rules && rules->source.is_startup(rules->source.context, frame->place.file_offset);
}

bool walk_chain(struct walk *walk, struct cursor chain)
{
	bool continues_copy = walk->count;

	while (chain.left >= sizeof(uint64_t) && walk->count < UNWIND_FRAME_LIMIT) {
		uint64_t address = cursor_u64(&chain);
		const struct frame *callee = walk->count ? &walk->frame : NULL;
		struct frame frame;

		if (address >= (uint64_t)PERF_CONTEXT_MAX)
			continue;
		if (callee && is_root(callee))
			break;
		if (callee && !callee->rule->has_frame_record) {
			/* What follows lacks its caller, if it is a chain at all. */
			if (is_startup(callee) ||
			    (continues_copy && callee->rule->kind != RULE_NONE))
				break;
			walk->is_inferred = true;
		}
		if (!walk_locate(walk, address, !callee, &frame) ||
		    (callee && frame_calls(&frame, NULL) == REACH_NEVER))
			break;
		walk_push(walk, &frame);
	}
	return walk->count && (is_root(&walk->frame) || is_startup(&walk->frame));
}
