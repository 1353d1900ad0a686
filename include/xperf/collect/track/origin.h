/* What is known of where and when a recording from a file was made. It decides which of this
 * machine's files may lend names where no build id can. All zero knows nothing. */
#pragma once

#include "xperf/base/id_map.h"

enum origin_host {
	HOST_OTHER,
	HOST_UNNAMED,
	HOST_SAME
};

struct origin {
	enum origin_host host;
	bool same_boot; /* this host, on this kernel release, since it last started */
	uint64_t earliest_unix_ns; /* none of its processes is older */
	uint64_t ended_unix_ns; /* or later */
	uint64_t clock_zero_unix_ns; /* its records' clock began then, or earlier */
	uint32_t owner; /* the user who made it */
	const char *cache_dir; /* perf's copies of files, by build id; may be NULL */
	const struct id_map *copies; /* the paths of others, by the id's hash_bytes(); or NULL */
};

/* Opens the copy that the cache keeps under this name ("elf", "vdso", "kallsyms"), or gives -1. For
 * "elf", one of `copies` comes first. */
int origin_open_cached(const struct origin *origin, const uint8_t *build_id, size_t size,
		       const char *name);
