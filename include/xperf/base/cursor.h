/* The bounds-checked reader through which all outside bytes pass. It borrows them.
 * Reading past the end gives zeros and sets `failed` for good, so a parser checks once. */
#pragma once

#include <string.h>

#include "xperf/base/macros.h"

enum byte_order {
	ORDER_LITTLE,
	ORDER_BIG
};

#define ORDER_HOST (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? ORDER_BIG : ORDER_LITTLE)

struct cursor {
	const uint8_t *next;
	size_t left;
	enum byte_order order;
	bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size, enum byte_order order)
{
	return (struct cursor){ .next = bytes, .left = size, .order = order };
}

static inline void cursor_fail(struct cursor *cursor)
{
	cursor->failed = true;
	cursor->left = 0;
}

/* Steps over `size` bytes and returns them, or NULL if there are fewer. */
static inline const uint8_t *cursor_bytes(struct cursor *cursor, uint64_t size)
{
	const uint8_t *bytes = cursor->next;

	if (size > cursor->left || !bytes) {
		if (size)
			cursor_fail(cursor);
		return NULL;
	}
	cursor->next += size;
	cursor->left -= size;
	return bytes;
}

/* As cursor_bytes(), for `count` items; a count that would overflow fails. */
static inline const uint8_t *cursor_array(struct cursor *cursor, uint64_t count, size_t item_size)
{
	uint64_t size;

	return cursor_bytes(cursor,
			    __builtin_mul_overflow(count, item_size, &size) ? UINT64_MAX : size);
}

/* Steps over `size` bytes and returns a cursor over just those. */
static inline struct cursor cursor_part(struct cursor *cursor, uint64_t size)
{
	const uint8_t *bytes = cursor_bytes(cursor, size);
	struct cursor part = cursor_over(bytes, bytes ? size : 0, cursor->order);

	part.failed = cursor->failed;
	return part;
}

static inline uint8_t cursor_u8(struct cursor *cursor)
{
	const uint8_t *byte = cursor_bytes(cursor, 1);

	return byte ? *byte : 0;
}

#define DEFINE_CURSOR_READ(bits)                                                           \
	static inline uint##bits##_t cursor_u##bits(struct cursor *cursor)                 \
	{                                                                                  \
		uint##bits##_t value = 0;                                                  \
		const uint8_t *bytes = cursor_bytes(cursor, sizeof(value));                \
                                                                                           \
		if (bytes)                                                                 \
			memcpy(&value, bytes, sizeof(value));                              \
		return cursor->order == ORDER_HOST ? value : __builtin_bswap##bits(value); \
	}

/* cursor_u16(), cursor_u32() and cursor_u64() */
DEFINE_CURSOR_READ(16)
DEFINE_CURSOR_READ(32)
DEFINE_CURSOR_READ(64)

uint64_t cursor_long_uleb(struct cursor *cursor);
int64_t cursor_long_sleb(struct cursor *cursor);

/* Most numbers take one byte. */
static inline bool cursor_at_short_leb(const struct cursor *cursor)
{
	return cursor->left && cursor->next && *cursor->next < 0x80;
}

static inline uint64_t cursor_uleb(struct cursor *cursor)
{
	return cursor_at_short_leb(cursor) ? cursor_u8(cursor) : cursor_long_uleb(cursor);
}

static inline int64_t cursor_sleb(struct cursor *cursor)
{
	return cursor_at_short_leb(cursor) ? (cursor_u8(cursor) ^ 0x40) - 0x40
					   : cursor_long_sleb(cursor);
}

/* A NUL-terminated string, borrowed; "" on failure. */
const char *cursor_string(struct cursor *cursor);
