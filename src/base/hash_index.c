#include "xperf/base/hash_index.h"

#include "xperf/base/alloc.h"

static void place(struct hash_index *index, struct hash_slot slot)
{
	uint32_t mask = index->capacity - 1;
	uint32_t position = slot.hash & mask;

	while (index->slots[position].row_plus_one)
		position = (position + 1) & mask;
	index->slots[position] = slot;
}

static void grow(struct hash_index *index)
{
	autofree struct hash_slot *old = index->slots;
	uint32_t old_capacity = index->capacity;

	if (old_capacity > UINT32_MAX / 2)
		die_out_of_memory();
	index->capacity = old_capacity ? old_capacity * 2 : 16;
	index->slots = xcalloc(index->capacity, sizeof(*index->slots));
	for (uint32_t i = 0; i < old_capacity; i++)
		if (old[i].row_plus_one)
			place(index, old[i]);
}

void hash_index_add(struct hash_index *index, uint32_t hash, uint32_t row)
{
	if (index->count >= index->capacity / 8 * 5)
		grow(index);
	place(index, (struct hash_slot){ .hash = hash, .row_plus_one = row + 1 });
	index->count++;
}

void hash_index_remove(struct hash_index *index, uint32_t hash, uint32_t row)
{
	uint32_t mask = index->capacity - 1;
	uint32_t position = hash;
	uint32_t found;

	do
		found = hash_index_next(index, hash, &position);
	while (found != row && found != NO_INDEX);
	if (found == NO_INDEX)
		return;

	/* Pull later slots back over the hole, so that no search stops short of them. */
	uint32_t hole = (position - 1) & mask;

	for (position &= mask; index->slots[position].row_plus_one;
	     position = (position + 1) & mask) {
		if (((position - index->slots[position].hash) & mask) < ((position - hole) & mask))
			continue;
		index->slots[hole] = index->slots[position];
		hole = position;
	}
	index->slots[hole] = (struct hash_slot){ 0 };
	index->count--;
}

void hash_index_clear(struct hash_index *index)
{
	free(index->slots);
	*index = (struct hash_index){ 0 };
}
