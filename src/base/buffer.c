#include "xperf/base/buffer.h"

#include <string.h>

#include "xperf/base/vector.h"

enum {
	LONGEST_LEB = 10
};

void buffer_clear(struct buffer *buffer)
{
	free(buffer->bytes);
	*buffer = (struct buffer){ 0 };
}

uint8_t *buffer_extend(struct buffer *buffer, size_t size)
{
	size_t start = buffer->size;

	if (__builtin_add_overflow(start, size, &buffer->size))
		die_out_of_memory();
	if (buffer->size > buffer->capacity || !buffer->bytes)
		buffer->bytes = vector_grow(buffer->bytes, &buffer->capacity, buffer->size, 1);
	return buffer->bytes + start;
}

void buffer_put(struct buffer *buffer, const void *bytes, size_t size)
{
	if (size)
		memcpy(buffer_extend(buffer, size), bytes, size);
}

void buffer_put_u8(struct buffer *buffer, uint8_t value)
{
	*buffer_extend(buffer, 1) = value;
}

void buffer_put_le(struct buffer *buffer, uint64_t value, size_t width)
{
	uint8_t *bytes = buffer_extend(buffer, width);

	for (size_t i = 0; i < width; i++)
		bytes[i] = (uint8_t)(value >> (8 * i));
}

void buffer_put_long_uleb(struct buffer *buffer, uint64_t value)
{
	uint8_t *next = buffer_extend(buffer, LONGEST_LEB);

	for (; value >= 0x80; value >>= 7)
		*next++ = (uint8_t)(value | 0x80);
	*next++ = (uint8_t)value;
	buffer->size = (size_t)(next - buffer->bytes);
}

void buffer_put_long_sleb(struct buffer *buffer, int64_t value)
{
	uint8_t *next = buffer_extend(buffer, LONGEST_LEB);

	for (; value < -0x40 || value >= 0x40; value >>= 7)
		*next++ = (uint8_t)(value | 0x80);
	*next++ = value & 0x7f;
	buffer->size = (size_t)(next - buffer->bytes);
}

void buffer_put_string(struct buffer *buffer, const char *text)
{
	buffer_put(buffer, text, strlen(text) + 1);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	autofree char *text = xvasprintf(format, args);
	va_end(args);
	buffer_put(buffer, text, strlen(text));
}

const char *buffer_text(struct buffer *buffer)
{
	buffer_put_u8(buffer, '\0');
	buffer->size--;
	return (const char *)buffer->bytes;
}

char *buffer_take_text(struct buffer *buffer)
{
	char *text = (char *)buffer_text(buffer);

	*buffer = (struct buffer){ 0 };
	return text;
}
