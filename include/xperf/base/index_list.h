/* A list of indexes into some table. All zero is empty. */
#pragma once

#include "xperf/base/vector.h"

struct index_list {
	uint32_t *items;
	size_t count;
	size_t capacity;
};

static inline void index_list_clear(struct index_list *list)
{
	vector_clear(list);
}
