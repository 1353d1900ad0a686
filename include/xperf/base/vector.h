/* Growable arrays. All zero is empty. Growth moves the items, so keep indexes, not pointers. */
#pragma once

#include "xperf/base/alloc.h"

#define VECTOR(type)             \
	struct {                 \
		type *items;     \
		size_t count;    \
		size_t capacity; \
	}

NEVER_NULL void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size);

#define vector_reserve(vector, needed)                                                      \
	do {                                                                                \
		if ((needed) > (vector)->capacity)                                          \
			(vector)->items = vector_grow((vector)->items, &(vector)->capacity, \
						      (needed), sizeof(*(vector)->items));  \
	} while (0)

/* Appends the value and gives a pointer to the new item. */
#define vector_push(vector, ...)                                        \
	({                                                              \
		typeof(*(vector)->items) pushed_ = __VA_ARGS__;         \
		vector_reserve(vector, (vector)->count + 1);            \
		if (!(vector)->items)                                   \
			__builtin_unreachable(); /* for the analyser */ \
		(vector)->items[(vector)->count] = pushed_;             \
		&(vector)->items[(vector)->count++];                    \
	})

#define vector_last(vector) (&(vector)->items[(vector)->count - 1])

#define vector_sort(vector, compare)                                                      \
	do {                                                                              \
		if ((vector)->count > 1)                                                  \
			qsort((vector)->items, (vector)->count, sizeof(*(vector)->items), \
			      compare);                                                   \
	} while (0)

#define vector_clear(vector)                              \
	do {                                              \
		free((vector)->items);                    \
		(vector)->items = NULL;                   \
		(vector)->count = (vector)->capacity = 0; \
	} while (0)

/* Declares `item`, a pointer to each item in turn. The vector must not grow meanwhile. */
#define vector_for_each(item, vector)                            \
	for (typeof(*(vector)->items) *(item) = (vector)->items; \
	     (item) && (item) < (vector)->items + (vector)->count; (item)++)

/* Keeps, in order, the items for which the condition holds. It sees each through `item`. */
#define vector_keep_if(item, vector, condition)                     \
	do {                                                        \
		size_t kept_ = 0;                                   \
		vector_for_each(item, vector)                       \
			if (condition)                              \
				(vector)->items[kept_++] = *(item); \
		(vector)->count = kept_;                            \
	} while (0)
