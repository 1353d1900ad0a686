/* Reads one thread's Python frames out of its process. That memory is untrusted, and every walk is
 * bounded. The caller must show that the thread stood still meanwhile. */
#pragma once

#include "xperf/base/buffer.h"
#include "xperf/base/vector.h"
#include "xperf/collect/runtime/python/layout.h"

#define PYTHON_MOST_FRAMES 2048

struct python_frame {
	/* An address in the native frame of the evaluator that runs it. 0 if the stack was cut
	 * before that was found. */
	uint64_t anchor;
	uint32_t name, file; /* offsets in `text` */
	uint32_t first_line;
	uint32_t line; /* 0 if the instruction has none */
};

/* It has no frames if the thread is running no Python code. */
struct python_stack {
	VECTOR(struct python_frame) frames; /* the innermost first */
	struct buffer text; /* strings, each with its NUL */
	bool is_cut; /* there were more than PYTHON_MOST_FRAMES */
};

void python_stack_free(struct python_stack *stack); /* accepts NULL */
DEFINE_OWNED(python_stack)
size_t python_stack_bytes(const struct python_stack *stack); /* accepts NULL */

struct memory_piece {
	uint64_t address;
	size_t size;
	void *to;
};

struct python_memory {
	/* False unless all were read whole. Many in one call cost far less than a call for each. */
	bool (*read)(void *context, const struct memory_piece *pieces, size_t count);
	void *context;
};

struct python_interpreter {
	struct python_layout layout;
	uint64_t runtime; /* the address of _PyRuntime */
};

/* Where a thread's state was last found. It is checked before each use. */
struct python_thread {
	uint64_t id; /* as its own pid namespace has it */
	uint64_t interpreter;
	uint64_t state;
};

/* NULL if the memory cannot be read, or its structures do not agree with each other. */
struct python_stack *python_stack_read(const struct python_interpreter *interpreter,
				       const struct python_memory *memory,
				       struct python_thread *thread);
