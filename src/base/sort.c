#include "xperf/base/sort.h"

#include <string.h>

#include "xperf/base/alloc.h"

enum {
	DIGIT_BITS = 9,
	DIGIT_VALUES = 1 << DIGIT_BITS
};

static uint64_t key_of(const uint8_t *item)
{
	uint64_t key;

	memcpy(&key, item, sizeof(key));
	return key;
}

static void sort_by_digit(const uint8_t *from, uint8_t *to, size_t bytes, size_t item_size,
			  unsigned shift)
{
	size_t places[DIGIT_VALUES] = { 0 };
	size_t total = 0;

	for (size_t at = 0; at < bytes; at += item_size)
		places[(key_of(from + at) >> shift) % DIGIT_VALUES] += item_size;
	for (size_t digit = 0; digit < DIGIT_VALUES; digit++) {
		total += places[digit];
		places[digit] = total - places[digit];
	}
	for (size_t at = 0; at < bytes; at += item_size) {
		size_t *place = &places[(key_of(from + at) >> shift) % DIGIT_VALUES];

		/* Word by word, since a call to memcpy() would cost more than the copy. */
		for (size_t word = 0; word < item_size; word += sizeof(uint64_t))
			memcpy(to + *place + word, from + at + word, sizeof(uint64_t));
		*place += item_size;
	}
}

void sort_by_leading_key(void *items, size_t count, size_t item_size)
{
	size_t bytes = count * item_size;
	uint8_t *from = items;
	uint64_t varying = 0;
	bool sorted = true;

	for (size_t at = item_size; at < bytes; at += item_size) {
		varying |= key_of(from + at) ^ key_of(from);
		sorted &= key_of(from + at) >= key_of(from + at - item_size);
	}
	if (sorted)
		return;

	autofree uint8_t *spare = xmalloc(bytes);

	while (varying) {
		unsigned shift = __builtin_ctzll(varying);
		uint8_t *to = from == spare ? items : spare;

		sort_by_digit(from, to, bytes, item_size, shift);
		varying &= ~((uint64_t)(DIGIT_VALUES - 1) << shift);
		from = to;
	}
	if (from != items)
		memcpy(items, from, bytes);
}
