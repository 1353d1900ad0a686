#include "xperf/base/id_map.h"

struct id_entry *id_map_put(struct id_map *map, uint64_t key)
{
	struct id_entry *entry = id_map_find(map, key);

	if (entry)
		return entry;
	hash_index_add(&map->index, hash_mix(0, key), map->entries.count);
	return vector_push(&map->entries, (struct id_entry){ .key = key });
}

void id_map_remove(struct id_map *map, uint64_t key)
{
	struct id_entry *entry = id_map_find(map, key);

	if (!entry)
		return;

	uint32_t row = entry - map->entries.items;
	uint32_t last = --map->entries.count;

	hash_index_remove(&map->index, hash_mix(0, key), row);
	if (row == last)
		return;
	*entry = map->entries.items[last];
	hash_index_remove(&map->index, hash_mix(0, entry->key), last);
	hash_index_add(&map->index, hash_mix(0, entry->key), row);
}

void id_map_clear(struct id_map *map)
{
	vector_clear(&map->entries);
	hash_index_clear(&map->index);
}

int id_entry_compare_keys(const void *a, const void *b)
{
	return COMPARE(((const struct id_entry *)a)->key, ((const struct id_entry *)b)->key);
}
