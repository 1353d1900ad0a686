/* A radix sort, for the large tables that the recorder sorts while it runs. */
#pragma once

#include "xperf/base/macros.h"

/* Each item begins with its key, a uint64_t, and its size is a multiple of that. Equal keys keep
 * their order. */
void sort_by_leading_key(void *items, size_t count, size_t item_size);
