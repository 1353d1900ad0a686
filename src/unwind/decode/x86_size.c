#include "xperf/unwind/decode/x86_size.h"

#include <string.h>

#include "x86.h"

static size_t read_code(void *context, uint64_t offset, void *bytes, size_t size)
{
	const struct cursor *code = context;

	if (offset >= code->left)
		return 0;
	size = MIN(size, code->left - offset);
	memcpy(bytes, code->next + offset, size);
	return size;
}

size_t x86_instruction_size(struct cursor bytes, unsigned int word_size)
{
	const struct rule_source source = { .context = &bytes, .read_code = read_code };
	struct code code = { .source = &source };
	struct instruction instruction = { 0 };

	(word_size == 8 ? decode_x86_64 : decode_i386)(&code, 0, &instruction);
	code_clear(&code);
	return MAX(instruction.size, 1);
}
