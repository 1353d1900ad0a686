/* The quick way through the great majority of frames: those that need only the stack pointer and
 * the frame pointer. It gives what the general steps would, but forgets the other registers. */
#pragma once

#include "walk.h"

#define KNOWN_CALL_COUNT 2048

/* What a return address was last found to mean, in one layout of a process. */
struct known_call {
	uint64_t address;
	uint64_t layout;
	struct walked_frame frame;
} __attribute__((aligned(64))); /* one cache line */

struct fast_path {
	struct stack_window window;
	uint64_t sp;
	uint64_t fp;
};

/* Adds frames for as long as that is simple, and returns whether it added any. */
bool fast_path_run(struct fast_path *fast_path, struct walk *walk, struct known_call *known);
