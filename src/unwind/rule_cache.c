#include "rule_cache.h"

#include "decode/arm.h"
#include "frame_analysis.h"
#include "frame_base.h"
#include "go_code.h"

#define ANY_CALLEE UINT64_MAX
#define FOREIGN_CALLEE (UINT64_MAX / 2)

struct rule_cache *rule_cache_new(const struct unwind_arch *arch, const struct rule_source *source)
{
	struct rule_cache *cache = xcalloc(1, sizeof(*cache));

	cache->arch = arch;
	cache->source = *source;
	cache->code.source = &cache->source;
	return cache;
}

void rule_cache_free(struct rule_cache *cache)
{
	if (!cache)
		return;
	vector_for_each(rule, &cache->rules)
		free(*rule);
	vector_clear(&cache->rules);
	hash_index_clear(&cache->rule_index);
	id_map_clear(&cache->sites);
	id_map_clear(&cache->second_rules);
	id_map_clear(&cache->hidden_callers);
	id_map_clear(&cache->edges);
	id_map_clear(&cache->frame_bases);
	code_clear(&cache->code);
	free(cache);
}

static struct unwind_rule *intern(struct rule_cache *cache, const struct unwind_rule *rule)
{
	size_t used = offsetof(struct unwind_rule, saves) + rule->save_count * sizeof(*rule->saves);
	uint64_t hash = hash_bytes(rule, used);

	hash_index_for_each(row, &cache->rule_index, hash)
		if (!memcmp(cache->rules.items[row], rule, used))
			return cache->rules.items[row];
	hash_index_add(&cache->rule_index, hash, cache->rules.count);
	return *vector_push(&cache->rules, xmemdup(rule, sizeof(*rule)));
}

static void describe_signal_frame(const struct unwind_arch *arch, int32_t context_offset,
				  struct unwind_rule *rule)
{
	const struct register_roles *roles = &arch->registers;

	for (unsigned i = 0; i < roles->count; i++) {
		struct unwind_value slot = unwind_slot(
			roles->sp, context_offset + arch->signal_slots[i] * arch->word_size);

		if (i == roles->pc)
			rule->return_address = slot;
		else if (i == roles->sp)
			rule->cfa = slot;
		else
			unwind_rule_save(rule, i, slot);
	}
}

static bool find_landmark(struct rule_cache *cache, uint64_t next, bool follows_call,
			  struct unwind_rule *rule)
{
	for (const struct landmark *mark = cache->arch->landmarks; mark->bytes; mark++) {
		bool found = code_matches(&cache->code, next, mark->bytes, mark->size);

		if (mark->kind == RULE_ROOT)
			found &= follows_call;
		else if (!follows_call) /* it may be about to make the system call, or in it */
			found = found ||
				code_matches(&cache->code, next - mark->last_instruction,
					     mark->bytes, mark->size) ||
				code_matches(&cache->code, next - mark->size, mark->bytes,
					     mark->size);
		if (!found)
			continue;
		rule->kind = mark->kind;
		if (mark->kind == RULE_SIGNAL)
			describe_signal_frame(cache->arch, mark->context_offset, rule);
		return true;
	}
	return false;
}

static bool in_entry_code(struct rule_cache *cache, uint64_t file_offset)
{
	uint64_t entry = cache->source.entry_offset;
	bool is_thumb = cache->arch->decode_thumb && entry & 1;

	if (!entry || file_offset < entry - is_thumb)
		return false;
	if (!cache->entry_end)
		cache->entry_end = find_entry_end(cache->arch, &cache->code,
						  (struct position){ entry - is_thumb, is_thumb });
	return file_offset < cache->entry_end;
}

static bool has_frame_record(const struct unwind_arch *arch, const struct unwind_rule *rule)
{
	struct unwind_value link = without_cfa(rule, rule->return_address);
	unsigned fp = arch->registers.fp;

	for (unsigned i = 0; i < rule->save_count && rule->kind == RULE_CALL; i++) {
		struct unwind_value slot = without_cfa(rule, rule->saves[i].value);

		if (rule->saves[i].target != fp || !slot.loads)
			continue;
		/* x86 addresses the frame through it; on arm64, only the pairing shows. */
		if (arch->record_ends_frame)
			return slot.base == fp && !slot.offset;
		return link.loads && link.base == slot.base &&
		       (int64_t)link.offset - slot.offset == arch->word_size;
	}
	return false;
}

static bool is_frame_slot(struct unwind_value value)
{
	return value.base == UNWIND_CFA && value.loads && !value.addend;
}

/* Fills in rule->stride if the rule is simple enough for the fast path. */
static void set_stride(const struct unwind_arch *arch, struct unwind_rule *rule)
{
	const struct register_roles *roles = &arch->registers;
	struct unwind_stride stride = { .is_simple = true, .from_fp = rule->cfa.base == roles->fp };

	if (rule->kind != RULE_CALL || rule->is_analysed || rule->is_doubtful || rule->is_entry ||
	    rule->go_role > GO_ORDINARY || rule->cfa.loads ||
	    (!stride.from_fp && rule->cfa.base != roles->sp) ||
	    !is_frame_slot(rule->return_address))
		return;
	for (unsigned i = 0; i < rule->save_count; i++) {
		struct unwind_save save = rule->saves[i];

		if (save.target == roles->sp ||
		    (save.target == roles->fp && !is_frame_slot(save.value)))
			return;
		if (save.target == roles->fp) {
			stride.saves_fp = true;
			stride.fp_offset = save.value.offset;
		}
	}
	rule->stride = stride;
}

static bool saves_register(const struct unwind_rule *rule, unsigned number)
{
	for (unsigned i = 0; i < rule->save_count; i++)
		if (rule->saves[i].target == number)
			return true;
	return false;
}

/* On x86-64, a Go function that has a frame saves the frame pointer just below its return address,
 * before it makes any call. */
static bool add_go_frame_record(const struct unwind_arch *arch, struct unwind_rule *rule)
{
	int32_t record_bytes = 2 * arch->word_size;

	if (!rule->go_role || rule->kind != RULE_CALL || !go_links_stacks(arch) ||
	    rule->cfa.base != arch->registers.sp || rule->cfa.offset < record_bytes ||
	    saves_register(rule, arch->registers.fp))
		return false;
	unwind_rule_save(rule, arch->registers.fp, unwind_slot(UNWIND_CFA, -record_bytes));
	return true;
}

/* Tables stay right while longjmp() or setcontext() loads another context, but what they call the
 * caller is that context. The functions that throw an exception go further: they overwrite their
 * own saved registers and return address with the handler's, and then "return". They are the ones
 * that save register 0, in which the handler expects the exception. */
static bool is_switching(struct rule_cache *cache, struct position next,
			 const struct unwind_rule *rule)
{
	const struct unwind_arch *arch = cache->arch;

	if (rule->kind != RULE_CALL || arch->decode_thumb)
		return false;
	return saves_register(rule, arch->registers.sp) ||
	       (saves_register(rule, 0) &&
		is_about_to_switch(arch, &cache->code, next, rule->cfa.base));
}

static void work_out(struct rule_cache *cache, uint64_t file_offset, enum site_kind kind,
		     struct unwind_rule *rule)
{
	const struct rule_source *source = &cache->source;
	bool follows_call = kind != SITE_INTERRUPTED;
	struct position next = { file_offset + follows_call, kind == SITE_THUMB_CALL };
	struct unwind_rule exact = { 0 };
	bool is_exact = source->exact_rule(source->context, file_offset, &exact);
	/* Reading code is dear, and no signal trampoline is in the middle of an ordinary function.
	 */
	bool is_ordinary = is_exact && exact.kind == RULE_CALL &&
			   !(follows_call && exact.ends_here) && !cache->arch->decode_thumb;

	if (!is_ordinary && find_landmark(cache, next.offset, follows_call, rule))
		return;
	if (is_exact) {
		*rule = exact;
		rule->ends_here = false;
		rule->is_entry = in_entry_code(cache, file_offset);
		if (rule->go_role)
			go_narrow_role(cache->arch, &cache->code, file_offset, !follows_call, rule);
		else if (is_switching(cache, next, rule))
			*rule = (struct unwind_rule){ .kind = RULE_SWITCH };
		return;
	}
	if (in_entry_code(cache, file_offset)) {
		rule->kind = RULE_ROOT;
		return;
	}
	if (follows_call && source->call_rule(source->context, file_offset, rule))
		return;
	*rule = (struct unwind_rule){ 0 };
	if (!follows_call && cache->arch->decode_thumb)
		next.is_thumb = code_looks_like_thumb(&cache->code, next.offset);
	analyse_frame(cache->arch, &cache->code, next, follows_call, rule);
}

const struct unwind_rule *rule_cache_add(struct rule_cache *cache, uint64_t file_offset,
					 enum site_kind kind)
{
	struct unwind_rule rule = { 0 };

	work_out(cache, file_offset, kind, &rule);
	rule.has_frame_record =
		has_frame_record(cache->arch, &rule) ||
		(kind != SITE_INTERRUPTED && add_go_frame_record(cache->arch, &rule));
	set_stride(cache->arch, &rule);

	struct unwind_rule *kept = intern(cache, &rule);

	id_map_put(&cache->sites, site_key(file_offset, kind))->pointer = kept;
	return kept;
}

const struct unwind_rule *rule_cache_second(struct rule_cache *cache, uint64_t file_offset,
					    enum site_kind kind)
{
	const struct unwind_rule *first = rule_cache_find(cache, file_offset, kind);
	struct id_entry *known = id_map_put(&cache->second_rules, site_key(file_offset, kind));
	bool follows_call = kind != SITE_INTERRUPTED;
	struct position next = { file_offset + follows_call, false };
	struct unwind_rule rule = { 0 };
	bool found = false;

	if (known->pointer)
		return known->pointer;
	if (first->kind == RULE_NONE || first->is_analysed)
		found = follows_call &&
			analyse_endless_frame(cache->arch, &cache->code, next, &rule);
	else if (first->kind == RULE_CALL && !first->go_role && !cache->arch->decode_thumb)
		found = analyse_frame(cache->arch, &cache->code, next, follows_call, &rule);
	/* Tables are seldom wrong, and the call may be one that never returns. */
	rule.is_doubtful |= follows_call;
	known->pointer = intern(cache, found ? &rule : &(struct unwind_rule){ 0 });
	return known->pointer;
}

static bool find_go_caller(struct rule_cache *cache, uint64_t file_offset, uint64_t outer,
			   uint64_t *call)
{
	struct instruction instruction;
	uint64_t start;

	if (!cache->source.find_function(cache->source.context, file_offset, &start) ||
	    !find_call_before(cache->arch, &cache->code, (struct position){ outer + 1, false },
			      &instruction) ||
	    instruction.flow != FLOW_CALL)
		return false;
	*call = outer;
	return instruction.target == start ||
	       go_find_only_call(cache->arch, &cache->code, instruction.target, start, call);
}

bool rule_cache_go_caller(struct rule_cache *cache, uint64_t file_offset, uint64_t outer,
			  uint64_t *call)
{
	struct id_entry *known =
		id_map_put(&cache->hidden_callers, hash_mix(hash_mix(0, file_offset), outer));

	if (!known->number)
		known->number = find_go_caller(cache, file_offset, outer, call) ? *call + 2 : 1;
	*call = known->number - 2;
	return known->number > 1;
}

/* Compilers move a function's rarely used blocks into an entry of their own, which starts with the
 * frame already set up. Those that handle exceptions are reached by no jump. */
static bool is_split_part(struct rule_cache *cache, uint64_t start)
{
	const struct unwind_arch *arch = cache->arch;
	const struct unwind_rule *rule = rule_cache_find(cache, start, SITE_INTERRUPTED);
	int32_t pushed = arch->registers.link == arch->registers.pc ? arch->word_size : 0;

	return rule->kind == RULE_CALL &&
	       (rule->cfa.base != arch->registers.sp || rule->cfa.offset != pushed);
}

static enum reach check_target(struct rule_cache *cache, struct position target, uint64_t callee)
{
	const struct rule_source *source = &cache->source;
	uint64_t start;

	if (callee == FOREIGN_CALLEE || !source->find_function(source->context, callee, &start))
		return analyse_reach(cache->arch, &cache->code, target, callee);
	if (start == target.offset)
		return REACH_SURELY;

	enum reach reach = analyse_reach(cache->arch, &cache->code, target, callee);

	return reach == REACH_NEVER && is_split_part(cache, start) ? REACH_REMOTELY : reach;
}

static enum reach check_call(struct rule_cache *cache, struct position next, uint64_t callee)
{
	struct instruction call;

	if (!code_at(&cache->code, next.offset - 1).left)
		return REACH_MAYBE;
	if (!find_call_before(cache->arch, &cache->code, next, &call))
		return REACH_NEVER;
	if (call.flow == FLOW_INDIRECT_CALL || callee == ANY_CALLEE)
		return REACH_MAYBE;
	return check_target(cache, target_of(&call, next), callee);
}

bool unwind_same_function(const struct code_place *a, const struct code_place *b)
{
	uint64_t start_a, start_b;

	if (!a->rules || a->rules != b->rules)
		return false;

	const struct rule_source *source = &a->rules->source;

	return source->find_function(source->context, a->file_offset, &start_a) &&
	       source->find_function(source->context, b->file_offset, &start_b) &&
	       start_a == start_b;
}

enum reach rule_cache_calls(struct rule_cache *cache, uint64_t file_offset, enum site_kind kind,
			    const struct code_place *callee)
{
	uint64_t goal = !callee			 ? ANY_CALLEE
			: callee->rules == cache ? callee->file_offset
						 : FOREIGN_CALLEE;
	struct id_entry *edge =
		id_map_put(&cache->edges, hash_mix(hash_mix(0, site_key(file_offset, kind)), goal));

	if (!edge->number)
		edge->number = 1 + check_call(cache,
					      (struct position){ file_offset + 1,
								 kind == SITE_THUMB_CALL },
					      goal);
	return edge->number - 1;
}

bool rule_cache_frame_base(struct rule_cache *cache, uint64_t file_offset, enum site_kind kind,
			   uint32_t *distance)
{
	struct id_entry *known = id_map_put(&cache->frame_bases, site_key(file_offset, kind));

	if (!known->number) {
		unsigned base = rule_cache_find(cache, file_offset, kind)->cfa.base;
		struct position at = { file_offset, kind == SITE_THUMB_CALL };

		if (kind == SITE_INTERRUPTED && cache->arch->decode_thumb)
			at.is_thumb = code_looks_like_thumb(&cache->code, file_offset);
		known->number = 1;
		if (cache->arch->preserved & REGISTER_BIT(base) &&
		    find_frame_base(cache->arch, &cache->code, at, base, distance))
			known->number = *distance + 2;
	}
	*distance = (uint32_t)known->number - 2;
	return known->number > 1;
}
