/* The bytes of a thread's stack that the kernel copied while it took a sample. Nothing else is
 * ever read: by the time that we look, the live stack may belong to other calls. */
#pragma once

#include "xperf/base/cursor.h"

struct stack_window {
	uint64_t address;
	struct cursor bytes;
};

static inline bool stack_window_read(const struct stack_window *window, uint64_t address,
				     unsigned word_size, uint64_t *word)
{
	struct cursor bytes = window->bytes;

	cursor_bytes(&bytes, address - window->address);
	*word = word_size == 8 ? cursor_u64(&bytes) : cursor_u32(&bytes);
	return !bytes.failed;
}
