/* The source lines of generated code, from a jitdump. */
#pragma once

#include "xperf/base/string_pool.h"
#include "xperf/base/vector.h"
#include "xperf/collect/runtime/jit.h"

struct jit_line {
	uint64_t offset; /* in the function */
	uint64_t size; /* may be 0 */
	uint32_t line;
	const char *file;
};

/* All zero is empty. */
struct jit_lines {
	VECTOR(struct jit_line) ranges; /* in order, and disjoint */
	struct string_pool files;
};

void jit_lines_clear(struct jit_lines *lines);

/* Fills in an empty list. A table that is damaged, or is known to be wrong, gives no lines. */
void jit_lines_read(const struct jit_function *function, struct jit_lines *lines);
