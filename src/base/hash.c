#include "xperf/base/hash.h"

#include <string.h>
#include <xxhash.h>

uint64_t hash_bytes(const void *bytes, size_t size)
{
	return XXH64(bytes, size, 0);
}

uint64_t hash_text(const char *text)
{
	return hash_bytes(text, strlen(text));
}
