/* Finds rows of a table by hash. The table keeps the keys and compares them:
 *
 *	hash_index_for_each(row, &index, hash)
 *		if (same_key(&rows[row], key))
 *			return row;
 *	hash_index_add(&index, hash, new_row);
 *
 * All zero is empty. */
#pragma once

#include "xperf/base/hash.h"

struct hash_slot {
	uint32_t hash;
	uint32_t row_plus_one; /* 0: free */
};

struct hash_index {
	struct hash_slot *slots;
	uint32_t capacity; /* 0 or a power of two */
	uint32_t count;
};

void hash_index_add(struct hash_index *index, uint32_t hash, uint32_t row);
void hash_index_remove(struct hash_index *index, uint32_t hash, uint32_t row);
void hash_index_clear(struct hash_index *index);

/* The next row with this hash from *position on, or NO_INDEX. */
static inline uint32_t hash_index_next(const struct hash_index *index, uint32_t hash,
				       uint32_t *position)
{
	while (index->capacity) {
		const struct hash_slot *slot = &index->slots[(*position)++ & (index->capacity - 1)];

		if (slot->hash == hash || !slot->row_plus_one)
			return slot->row_plus_one - 1;
	}
	return NO_INDEX;
}

#define hash_index_for_each(row, index, hash)                   \
	for (uint32_t row##_position = (uint32_t)(hash), (row); \
	     ((row) = hash_index_next(index, (uint32_t)(hash), &row##_position)) != NO_INDEX;)
