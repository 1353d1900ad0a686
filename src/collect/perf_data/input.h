/* The bytes of a perf recording: in a file, coming down a pipe, or in memory. */
#pragma once

#include "xperf/base/buffer.h"
#include "xperf/base/error.h"

struct perf_input {
	const char *name; /* for messages; borrowed */
	int fd; /* -1 for memory */
	const uint8_t *memory;
	uint64_t size; /* unless it is a pipe */
	bool is_pipe;
	uint64_t written_unix_ns; /* 0 for a pipe */
	uint32_t owner;
};

/* Takes the descriptor, even on failure. */
struct error *perf_input_adopt(struct perf_input *input, int fd, const char *name);
void perf_input_clear(struct perf_input *input);
NEVER_NULL struct error *perf_input_refuse(const struct perf_input *input, const char *cause);

/* Appends up to `size` bytes; fewer only at the end. A pipe gives what comes next, whatever the
 * offset. */
struct error *perf_input_read(const struct perf_input *input, uint64_t offset, size_t size,
			      struct buffer *bytes);

/* Turns a pipe, of which `start` has been read, into a temporary file. */
struct error *perf_input_spool(struct perf_input *input, const struct buffer *start);
