/* The memory of a made-up Python process with one thread. _PyRuntime is at address 0. */
#pragma once

#include "xperf/base/cursor.h"
#include "xperf/collect/runtime/python/stack.h"

#define MADE_THREAD_ID 77
#define MADE_FIRST_LINE 10

struct made_python {
	const struct python_layout *layout;
	uint64_t thread, cframe, frame, code, name; /* the addresses of the latest */
	uint64_t anchor; /* of the latest run of frames */
	size_t size;
	uint8_t bytes[16 * KIB];
};

void made_python_begin(struct made_python *made, unsigned minor_version);
/* Adds a frame, three lines into a function of /made.py. */
void made_python_call(struct made_python *made, const char *name, bool is_from_c);
void made_python_put(struct made_python *made, uint64_t address, uint64_t word);

/* For struct python_memory. The context is a cursor over the bytes. */
bool made_python_read(void *context, const struct memory_piece *pieces, size_t count);
