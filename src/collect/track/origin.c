#include "xperf/collect/track/origin.h"

#include <fcntl.h>
#include <string.h>

#include "xperf/base/file.h"
#include "xperf/base/text.h"

int origin_open_cached(const struct origin *origin, const uint8_t *build_id, size_t size,
		       const char *name)
{
	const char *copy = origin->copies && size && strcmp(name, "elf") == 0
				   ? id_map_pointer(origin->copies, hash_bytes(build_id, size))
				   : NULL;

	if (copy)
		return file_open_regular(AT_FDCWD, copy, 0);
	if (!origin->cache_dir || size < 2)
		return -1;

	autofree char *hex = text_hex(build_id, size);
	autofree char *entry = xasprintf("%s/.build-id/%.2s/%s", origin->cache_dir, hex, hex + 2);
	autofree char *path = xasprintf("%s/%s", entry, name);
	int fd = file_open_regular(AT_FDCWD, path, 0);

	/* Before perf 4.8, the entry was the copy itself. */
	return fd >= 0 ? fd : file_open_regular(AT_FDCWD, entry, 0);
}
