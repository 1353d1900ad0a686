#include "xperf/base/string_pool.h"

#include <string.h>

#include "xperf/base/vector.h"

uint32_t string_pool_number(struct string_pool *pool, const char *text)
{
	size_t length = strlen(text);
	uint64_t hash = hash_bytes(text, length);

	hash_index_for_each(row, &pool->index, hash)
		if (strcmp(pool->strings.items[row], text) == 0)
			return row;
	hash_index_add(&pool->index, hash, pool->strings.count);
	vector_push(&pool->strings, xmemdup(text, length + 1));
	pool->text_bytes += length + 1;
	return pool->strings.count - 1;
}

const char *string_pool_keep(struct string_pool *pool, const char *text)
{
	if (!text)
		return NULL;

	uint32_t number = string_pool_number(pool, text);

	return pool->strings.items[number];
}

void string_pool_clear(struct string_pool *pool)
{
	string_list_clear(&pool->strings);
	hash_index_clear(&pool->index);
	pool->text_bytes = 0;
}
