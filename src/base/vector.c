#include "xperf/base/vector.h"

void *vector_grow(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	*capacity = MAX(MAX(needed, 8), *capacity + *capacity / 2);
	return xreallocarray(items, *capacity, item_size);
}
