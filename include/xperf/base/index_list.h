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

/* For a list that is looked up by a dense number. It grows to hold the entry, with NO_INDEX. */
static inline uint32_t *index_list_entry(struct index_list *list, uint32_t number)
{
	while (list->count <= number)
		vector_push(list, NO_INDEX);
	return &list->items[number];
}
