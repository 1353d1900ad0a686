/* A map from any 64-bit key to a number or a borrowed pointer. All zero is empty.
 * A pointer to an entry lasts until the next insertion or removal. */
#pragma once

#include "xperf/base/hash_index.h"
#include "xperf/base/vector.h"

struct id_entry {
	uint64_t key;
	union {
		uint64_t number;
		void *pointer;
	};
};

struct id_map {
	VECTOR(struct id_entry) entries;
	struct hash_index index;
};

/* NULL if absent. */
static inline struct id_entry *id_map_find(const struct id_map *map, uint64_t key)
{
	uint64_t hash = hash_mix(0, key);

	hash_index_for_each(row, &map->index, hash)
		/* The analyser cannot see that the index of a map with no entries is empty.
		 * NOLINTNEXTLINE(clang-analyzer-core.NullDereference) */
		if (map->entries.items[row].key == key)
			return &map->entries.items[row];
	return NULL;
}

static inline void *id_map_pointer(const struct id_map *map, uint64_t key)
{
	const struct id_entry *entry = id_map_find(map, key);

	return entry ? entry->pointer : NULL;
}

/* Finds the entry, or adds it with a zero value. */
struct id_entry *id_map_put(struct id_map *map, uint64_t key);
void id_map_remove(struct id_map *map, uint64_t key);
void id_map_clear(struct id_map *map);
/* For sorting `entries`, after which nothing can be found. */
int id_entry_compare_keys(const void *a, const void *b);

/* In order of insertion, as long as nothing was removed. */
#define id_map_for_each(entry, map) vector_for_each(entry, &(map)->entries)
