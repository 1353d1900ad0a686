/* A place in an image's code, and the instruction there. */
#pragma once

#include "arch.h"

/* A file offset and the instruction set there. */
struct position {
	uint64_t offset;
	bool is_thumb;
};

static inline void decode_at(const struct unwind_arch *arch, struct code *code, struct position at,
			     struct instruction *instruction)
{
	memset(instruction, 0, offsetof(struct instruction, effects));
	instruction->condition = CONDITION_ALWAYS;
	(at.is_thumb && arch->decode_thumb ? arch->decode_thumb : arch->decode)(code, at.offset,
										instruction);
}

static inline struct position target_of(const struct instruction *instruction, struct position at)
{
	return (struct position){ instruction->target, at.is_thumb != instruction->switches_set };
}
