#include "code.h"

#include "xperf/base/alloc.h"

enum {
	BLOCK_SIZE = 1024,
	BLOCK_OVERLAP = 16,
	BLOCK_COUNT = 16,
};

struct code_block {
	uint64_t number_plus_one;
	size_t size;
	uint8_t bytes[BLOCK_SIZE + BLOCK_OVERLAP];
};

void code_clear(struct code *code)
{
	free(take(code->blocks));
}

struct cursor code_at(struct code *code, uint64_t offset)
{
	uint64_t number = offset / BLOCK_SIZE;

	if (!code->blocks)
		code->blocks = xcalloc(BLOCK_COUNT, sizeof(*code->blocks));
	struct code_block *block = &code->blocks[number % BLOCK_COUNT];

	if (block->number_plus_one != number + 1) {
		block->number_plus_one = number + 1;
		block->size = code->source->read_code(code->source->context, number * BLOCK_SIZE,
						      block->bytes, sizeof(block->bytes));
	}
	struct cursor bytes = cursor_over(block->bytes, block->size, ORDER_LITTLE);

	cursor_bytes(&bytes, offset % BLOCK_SIZE);
	return bytes;
}

bool code_matches(struct code *code, uint64_t offset, const char *bytes, size_t size)
{
	struct cursor at = code_at(code, offset);
	const uint8_t *found = cursor_bytes(&at, size);

	return found && !memcmp(found, bytes, size);
}
