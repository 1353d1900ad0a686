/* An image's bytes by file offset, fetched a block at a time. */
#pragma once

#include "xperf/unwind/rule.h"

/* All zero but for `source` is empty. */
struct code {
	const struct rule_source *source;
	struct code_block *blocks;
};

void code_clear(struct code *code);

/* Holds at least the longest instruction, unless the code ends. Lasts until the next call. */
struct cursor code_at(struct code *code, uint64_t offset);
bool code_matches(struct code *code, uint64_t offset, const char *bytes, size_t size);

/* 0 if there is nothing there. */
static inline uint32_t code_u32(struct code *code, uint64_t offset)
{
	struct cursor bytes = code_at(code, offset);

	return cursor_u32(&bytes);
}
