#include "xperf/base/cursor.h"

/* Returns the low bits of a LEB128 number, and how many there are. */
static uint64_t read_groups(struct cursor *cursor, unsigned *bits)
{
	uint64_t value = 0;

	for (*bits = 0; *bits < 64;) {
		uint8_t byte = cursor_u8(cursor);

		value |= (uint64_t)(byte & 0x7f) << *bits;
		*bits += 7;
		if (!(byte & 0x80))
			return cursor->failed ? 0 : value;
	}
	cursor_fail(cursor);
	return 0;
}

uint64_t cursor_long_uleb(struct cursor *cursor)
{
	unsigned bits;

	return read_groups(cursor, &bits);
}

int64_t cursor_long_sleb(struct cursor *cursor)
{
	unsigned bits;
	uint64_t value = read_groups(cursor, &bits);

	if (bits < 64 && (value >> (bits - 1)))
		value |= UINT64_MAX << bits;
	return (int64_t)value;
}

const char *cursor_string(struct cursor *cursor)
{
	const uint8_t *end = cursor->left ? memchr(cursor->next, '\0', cursor->left) : NULL;

	if (!end) {
		cursor_fail(cursor);
		return "";
	}
	return (const char *)cursor_bytes(cursor, (size_t)(end - cursor->next) + 1);
}
