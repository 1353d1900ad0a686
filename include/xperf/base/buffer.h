/* Growable bytes or text: the writing side of the cursor. All zero is empty. */
#pragma once

#include "xperf/base/alloc.h"

struct buffer {
	uint8_t *bytes;
	size_t size;
	size_t capacity;
};

void buffer_clear(struct buffer *buffer);

/* Adds `size` bytes for the caller to fill. The pointer lasts until the next addition. */
NEVER_NULL uint8_t *buffer_extend(struct buffer *buffer, size_t size);

void buffer_put(struct buffer *buffer, const void *bytes, size_t size);
void buffer_put_u8(struct buffer *buffer, uint8_t value);
void buffer_put_le(struct buffer *buffer, uint64_t value, size_t width);
void buffer_put_string(struct buffer *buffer, const char *text); /* with its NUL */
void buffer_printf(struct buffer *buffer, const char *format, ...) PRINTF_LIKE(2, 3);

void buffer_put_long_uleb(struct buffer *buffer, uint64_t value);
void buffer_put_long_sleb(struct buffer *buffer, int64_t value);

/* Most numbers take one byte. */
static inline void buffer_put_uleb(struct buffer *buffer, uint64_t value)
{
	if (value < 0x80 && buffer->size < buffer->capacity)
		buffer->bytes[buffer->size++] = (uint8_t)value;
	else
		buffer_put_long_uleb(buffer, value);
}

static inline void buffer_put_sleb(struct buffer *buffer, int64_t value)
{
	if (value >= -0x40 && value < 0x40)
		buffer_put_uleb(buffer, value & 0x7f);
	else
		buffer_put_long_sleb(buffer, value);
}

/* The contents as a string: borrowed until the next change, or taken, leaving the buffer empty. */
NEVER_NULL const char *buffer_text(struct buffer *buffer);
NEVER_NULL char *buffer_take_text(struct buffer *buffer);
