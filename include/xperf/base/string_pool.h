/* Keeps each distinct string once and numbers them from 0. All zero is empty.
 * The strings never move, so within a pool equal strings are equal pointers. */
#pragma once

#include "xperf/base/hash_index.h"
#include "xperf/base/string_list.h"

struct string_pool {
	struct string_list strings;
	struct hash_index index;
	size_t text_bytes;
};

uint32_t string_pool_number(struct string_pool *pool, const char *text);
const char *string_pool_keep(struct string_pool *pool, const char *text); /* NULL gives NULL */
void string_pool_clear(struct string_pool *pool);
