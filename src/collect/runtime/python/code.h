/* From the code objects and instructions of a thread's frames to their names and lines. */
#pragma once

#include <string.h>

#include "xperf/collect/runtime/python/stack.h"

/* A frame as the interpreter has it. */
struct raw_frame {
	uint64_t code;
	uint64_t instruction;
	uint64_t anchor;
	bool is_in_generator;
};

/* Adds the frames to `stack`, but for those that Python's own tracebacks leave out because they
 * have not started. False if anything is unreadable, too large or out of place.
 *
 * Nothing is remembered between calls. A code object and its strings can be freed and others made
 * at the very same addresses, so only reading them again shows that a name still holds. */
bool python_code_describe(const struct python_layout *layout, const struct python_memory *memory,
			  const struct raw_frame *frames, size_t count, struct python_stack *stack);

/* Both layouts are little-endian, as is every host that uses them. */
static inline uint64_t python_word(const uint8_t *object, size_t offset)
{
	uint64_t value;

	memcpy(&value, object + offset, sizeof(value));
	return value;
}
