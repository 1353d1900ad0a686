#include "pause_loops.h"

#include <string.h>

#include "xperf/base/text.h"

/* In instructions. Such a loop only reads the word, pauses, and counts its turns. */
#define LONGEST_LOOP 12

/* A way through the code that is still being followed. */
struct path {
	size_t at;
	size_t length;
	bool has_paused;
};

static bool is_any(const struct disassembled *instruction, const char *const *mnemonics)
{
	size_t length = strcspn(instruction->text, " ");

	for (; *mnemonics; mnemonics++)
		if (strlen(*mnemonics) == length && text_starts_with(instruction->text, *mnemonics))
			return true;
	return false;
}

#define IS_ANY(instruction, ...) is_any(instruction, (const char *const[]){ __VA_ARGS__, NULL })

/* The number of instructions, if none begins there. */
static size_t find_instruction(const struct disassembly *code, uint64_t vaddr)
{
	size_t index = 0;

	while (index < code->count && code->items[index].vaddr != vaddr)
		index++;
	return index;
}

/* On x86, an instruction that only reads memory may have a target too. */
static bool is_jump(const struct disassembled *instruction)
{
	return instruction->has_target && !strchr(instruction->text, '[') &&
	       (*instruction->text == 'j' || text_starts_with(instruction->text, "b.") ||
		IS_ANY(instruction, "b", "cbz", "cbnz", "tbz", "tbnz"));
}

bool pause_loop_holds(const struct disassembly *code, uint64_t vaddr)
{
	size_t start = find_instruction(code, vaddr);
	/* Each step of a path leaves at most one other way to try. */
	struct path pending[LONGEST_LOOP + 2] = { { .at = start } };
	size_t count = 1;

	while (count) {
		struct path path = pending[--count];

		if (path.at == start && path.has_paused)
			return true;
		if (path.at >= code->count || path.length == LONGEST_LOOP)
			continue;

		const struct disassembled *instruction = &code->items[path.at];

		if (IS_ANY(instruction, "call", "ret", "syscall", "int", "ud2", "notrack", ".byte",
			   "bl", "blr", "br", "svc", ".inst"))
			continue;
		path.has_paused |= IS_ANY(instruction, "pause", "yield");
		path.length++;
		path.at++;
		if (!IS_ANY(instruction, "jmp", "b"))
			pending[count++] = path;
		if (is_jump(instruction)) {
			path.at = find_instruction(code, instruction->target);
			pending[count++] = path;
		}
	}
	return false;
}
