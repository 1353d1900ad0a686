/* The unwinder's side of the rule cache. */
#pragma once

#include "control_flow.h"
#include "xperf/base/id_map.h"

/* How a frame's offset relates to what runs next. */
enum site_kind {
	SITE_INTERRUPTED, /* that very instruction */
	SITE_CALL, /* the one that starts at the next byte */
	SITE_THUMB_CALL,
};

struct rule_cache {
	const struct unwind_arch *arch;
	struct rule_source source;
	struct code code;
	uint64_t entry_end;
	struct id_map sites; /* to rules */
	struct id_map second_rules; /* by site */
	struct id_map hidden_callers; /* to a file offset plus two, or 1 if there is none */
	struct id_map edges; /* to an enum reach plus one */
	struct id_map frame_bases; /* by site: 1 if unknown, else the distance plus two */
	VECTOR(struct unwind_rule *) rules; /* each distinct one once */
	struct hash_index rule_index;
};

/* The same value in terms of a real register, where that is possible. */
static inline struct unwind_value without_cfa(const struct unwind_rule *rule,
					      struct unwind_value value)
{
	if (value.base == UNWIND_CFA && !rule->cfa.loads) {
		value.base = rule->cfa.base;
		value.offset = (int32_t)((uint32_t)value.offset + (uint32_t)rule->cfa.offset);
	}
	return value;
}

static inline uint64_t site_key(uint64_t file_offset, enum site_kind kind)
{
	return file_offset << 2 | kind;
}

const struct unwind_rule *rule_cache_add(struct rule_cache *cache, uint64_t file_offset,
					 enum site_kind kind);

/* Never NULL. Lasts as long as the cache. */
static inline const struct unwind_rule *rule_cache_find(struct rule_cache *cache,
							uint64_t file_offset, enum site_kind kind)
{
	return id_map_pointer(&cache->sites, site_key(file_offset, kind))
		       ?: rule_cache_add(cache, file_offset, kind);
}

/* Another rule to try where the first has failed, worked out from the code. Its kind is RULE_NONE
 * if there is none. */
const struct unwind_rule *rule_cache_second(struct rule_cache *cache, uint64_t file_offset,
					    enum site_kind kind);

/* For a Go function that changes stacks, and the call `outer` to which the frame pointer leads from
 * it. Gives the call that entered the function: `outer` itself or, if the function has no frame
 * record, the only one in the function that `outer` calls. False if it is neither. */
bool rule_cache_go_caller(struct rule_cache *cache, uint64_t file_offset, uint64_t outer,
			  uint64_t *call);

/* Whether a call ends at `file_offset` that leads to `callee`. With a NULL callee, any call does.
 */
enum reach rule_cache_calls(struct rule_cache *cache, uint64_t file_offset, enum site_kind kind,
			    const struct code_place *callee);

/* How far above the stack pointer the register is on which the site's rule bases the frame. False
 * unless the function's code proves it. */
bool rule_cache_frame_base(struct rule_cache *cache, uint64_t file_offset, enum site_kind kind,
			   uint32_t *distance);
