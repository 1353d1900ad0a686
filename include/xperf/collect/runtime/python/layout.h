/* Where each version of CPython keeps what xperf reads, in an ordinary build for x86-64 or arm64.
 * tests/e2e/languages/python_layout.c checks the numbers against the versions' own headers. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* These are the same in every version. */
enum {
	PYTHON_OBJECT_LENGTH = 16, /* of a string, of bytes, or of a code object's instructions */
	PYTHON_BYTES_DATA = 32,
	PYTHON_STRING_STATE = 32, /* the next three are its bits */
	PYTHON_WIDTH_SHIFT = 2,
	PYTHON_IS_COMPACT = 1 << 5,
	PYTHON_IS_ASCII = 1 << 6,
	PYTHON_OWNED_BY_GENERATOR = 1,
	PYTHON_OWNED_BY_EVALUATOR = 3, /* or more: an entry frame, which lies on the C stack */
	PYTHON_PUBLISHED_FREE_THREADED = 16,
};

/* From 3.13, _PyRuntime begins with a table of offsets. These say where in it each one is. */
struct python_published {
	uint16_t interpreters, next_interpreter, threads;
	uint16_t next_thread, thread_id, thread_frame;
	uint16_t frame_previous, frame_owner, code_instructions;
};

struct python_layout {
	uint16_t minor_version;
	uint16_t interpreters; /* in _PyRuntime */
	uint16_t next_interpreter, threads;

	uint16_t next_thread, thread_id;
	uint16_t thread_frame; /* before 3.13 it leads to a _PyCFrame, which leads to the frame */
	uint16_t cframe_frame, cframe_previous;

	uint16_t frame_code, frame_previous, frame_instruction, frame_owner;
	uint16_t frame_is_entry; /* 3.11 marks a frame, where later versions add one */

	uint16_t code_first_line, code_file, code_name, code_lines;
	uint16_t code_first_traceable, code_instructions;

	uint16_t ascii_data, unicode_data;
	struct python_published published;
};

/* NULL for a version that xperf does not know. */
const struct python_layout *python_layout_find(unsigned major_version, unsigned minor_version);
