#include "xperf/collect/runtime/jit_rules.h"

#include <elf.h>

#include "xperf/base/text.h"
#include "xperf/binary/loose_cfi.h"
#include "xperf/binary/script_names.h"
#include "xperf/collect/track/process_files.h"
#include "xperf/unwind/frame_states.h"

#define CACHE_LIMIT (16 * MIB)
#define SMALLEST_PAGE 4096
#define TRAMPOLINE_LIMIT 16
#define ENDBR64 "\xf3\x0f\x1e\xfa"
#define PAD_AND_CALL "\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3" /* 3.12, and early 3.13 */
#define FRAME_AND_CALL "\x55\x48\x89\xe5\xff\xd1\x5d\xc3"

/* CPython copies one of these for each function, so on x86-64 the size in its map tells which. */
static const char *const trampolines[] = { PAD_AND_CALL, ENDBR64 PAD_AND_CALL, FRAME_AND_CALL,
					   ENDBR64 FRAME_AND_CALL };

void jit_rules_clear(struct jit_rules *rules)
{
	id_map_for_each(entry, &rules->states)
		frame_states_free(entry->pointer);
	id_map_for_each(entry, &rules->from_tables)
		free(entry->pointer);
	id_map_for_each(entry, &rules->trampolines)
		free(entry->pointer);
	id_map_clear(&rules->trampolines);
	id_map_clear(&rules->states);
	id_map_clear(&rules->from_tables);
	rules->bytes = 0;
}

/* V8 holds back 2 MiB of its jitdump at a time, so its newest code is only in its memory. */
static struct cursor read_code(const struct jit_rules *rules, const struct jit_function *function,
			       bool is_v8, struct buffer *bytes)
{
	struct cursor code = jit_symbols_read(function, JIT_CODE, bytes);
	size_t size = (size_t)function->size;

	if (code.left == size)
		return code;
	for (size_t i = 0; !is_v8 && i < ARRAY_SIZE(trampolines); i++)
		if (strlen(trampolines[i]) == size)
			return cursor_over(trampolines[i], size, ORDER_HOST);
	bytes->size = 0;
	if (is_v8 && rules->pid &&
	    process_read_memory(rules->pid, function->start, buffer_extend(bytes, size), size) ==
		    size)
		return cursor_over(bytes->bytes, size, ORDER_HOST);
	return (struct cursor){ 0 };
}

static bool find_in_code(struct jit_rules *rules, const struct jit_function *function, bool is_v8,
			 const struct unwind_arch *arch, uint64_t offset, struct unwind_rule *rule)
{
	struct frame_states *states = id_map_pointer(&rules->states, function->load);
	scoped(buffer) bytes = { 0 };

	if (states)
		return frame_states_rule(states, offset, rule);
	if (function->size > FRAME_STATES_CODE_LIMIT || arch != unwind_arch_for_elf(EM_X86_64))
		return false;

	struct cursor code = read_code(rules, function, is_v8, &bytes);

	rules->lacks_code = !code.left;
	if (!code.left)
		return false;
	states = frame_states_new(arch, code, is_v8 ? CONVENTION_V8_FUNCTION : CONVENTION_C);
	id_map_put(&rules->states, function->load)->pointer = states;
	rules->bytes += code.left * sizeof(uint32_t);
	return frame_states_rule(states, offset, rule);
}

/* The record gives the size of the tables, and that of the index with which they end. */
static struct cursor read_eh_frame(const struct jit_function *function, struct buffer *bytes)
{
	struct cursor record = jit_symbols_read(function, JIT_UNWIND, bytes);
	uint64_t size = cursor_u64(&record);
	uint64_t index_size = cursor_u64(&record);

	cursor_u64(&record); /* how much of them is mapped */
	return cursor_part(&record, size > index_size ? size - index_size : 0);
}

static bool find_in_tables(struct jit_rules *rules, const struct jit_function *function,
			   const struct unwind_arch *arch, uint64_t offset,
			   struct unwind_rule *rule)
{
	uint64_t key = (uint64_t)function->load << 32 | offset;
	struct id_entry *entry = id_map_find(&rules->from_tables, key);

	if (!entry) {
		scoped(buffer) bytes = { 0 };

		entry = id_map_put(&rules->from_tables, key);
		if (loose_cfi_rule(arch, read_eh_frame(function, &bytes), function->size, offset,
				   rule))
			entry->pointer = xmemdup(rule, sizeof(*rule));
		rules->bytes += sizeof(*rule);
	}
	if (entry->pointer)
		*rule = *(const struct unwind_rule *)entry->pointer;
	return entry->pointer;
}

bool jit_rules_find(struct jit_rules *rules, const struct jit_function *function,
		    const struct unwind_arch *arch, uint64_t ip, struct unwind_rule *rule)
{
	bool is_v8 = script_name_is_v8(function->name);
	uint64_t offset = ip - function->start;

	rules->lacks_code = false;
	if (rules->bytes > CACHE_LIMIT)
		jit_rules_clear(rules);
	/* The code comes first, since V8's tables are wrong where a function drops its arguments.
	 */
	if ((is_v8 || text_starts_with(function->name, "py::")) &&
	    find_in_code(rules, function, is_v8, arch, offset, rule))
		return true;
	return function->details && find_in_tables(rules, function, arch, offset, rule);
}

static bool match_trampoline(struct cursor code, size_t place, const struct unwind_arch *arch,
			     struct unwind_rule *rule)
{
	for (size_t i = 0; i < ARRAY_SIZE(trampolines); i++) {
		size_t size = strlen(trampolines[i]);

		for (size_t offset = 0; offset < size && offset <= place; offset++) {
			size_t start = place - offset;

			if (start + size > code.left ||
			    memcmp(code.next + start, trampolines[i], size) != 0)
				continue;

			struct frame_states *states = frame_states_new(
				arch, cursor_over(trampolines[i], size, ORDER_HOST), CONVENTION_C);
			bool found = frame_states_rule(states, offset, rule);

			frame_states_free(states);
			return found;
		}
	}
	return false;
}

bool jit_rules_find_trampoline(struct jit_rules *rules, const struct unwind_arch *arch, uint64_t ip,
			       struct unwind_rule *rule)
{
	if (rules->bytes > CACHE_LIMIT)
		jit_rules_clear(rules);

	struct id_entry *entry = id_map_find(&rules->trampolines, ip);

	rules->lacks_code = false;
	if (!entry) {
		uint8_t bytes[2 * TRAMPOLINE_LIMIT];
		size_t before = (size_t)MIN(ip % SMALLEST_PAGE, TRAMPOLINE_LIMIT);
		size_t size = rules->pid ? process_read_memory(rules->pid, ip - before, bytes,
							       sizeof(bytes))
					 : 0;

		rules->lacks_code = !size;
		if (!size)
			return false;
		entry = id_map_put(&rules->trampolines, ip);
		if (match_trampoline(cursor_over(bytes, size, ORDER_HOST), before, arch, rule))
			entry->pointer = xmemdup(rule, sizeof(*rule));
		rules->bytes += sizeof(*rule);
	}
	if (entry->pointer)
		*rule = *(const struct unwind_rule *)entry->pointer;
	return entry->pointer;
}
