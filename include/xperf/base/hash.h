/* Hash functions; the home of xxHash. */
#pragma once

#include "xperf/base/macros.h"

/* XXH64 with seed 0. Stored in files, so it never changes. */
uint64_t hash_bytes(const void *bytes, size_t size);
uint64_t hash_text(const char *text);

/* Folds one more integer into a hash. For tables in memory only. */
static inline uint64_t hash_mix(uint64_t hash, uint64_t value)
{
	hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
	hash = (hash ^ (hash >> 32)) * UINT64_C(0xd6e8feb86659fd93);
	return hash ^ (hash >> 32);
}
