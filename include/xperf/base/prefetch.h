/* Hints for the processor's caches. */
#pragma once

#include "xperf/base/macros.h"

#define CACHE_LINE_BYTES 64

static inline void prefetch(const void *address)
{
	__builtin_prefetch(address);
	/* Else gcc drops the calls to a function that does nothing more. */
	__asm__ volatile("");
}

static inline void prefetch_bytes(const uint8_t *bytes, size_t size)
{
	for (size_t i = 0; i < size; i += CACHE_LINE_BYTES)
		prefetch(bytes + i);
}
