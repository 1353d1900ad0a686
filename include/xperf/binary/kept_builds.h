/* Copies of the user's own builds, so that a profile still has lines and instructions after a
 * rebuild. Each is a tree like an archive: the binary, its debug files and its sources, under their
 * own paths. They are in the user's cache, so any of them may be missing. */
#pragma once

#include "xperf/binary/elf_file.h"

struct kept_limits {
	uint64_t total_bytes;
	uint64_t build_bytes;
	size_t builds;
};

#define KEPT_LIMITS ((struct kept_limits){ 1024 * MIB, 256 * MIB, 256 })

/* Whether a file is likely to be the user's own work, and not part of the system. */
bool kept_build_is_own(const char *path, const struct stat *status);

/* The root of the tree for the build `id` that was recorded at `path`, or NULL. The caller frees
 * it. */
char *kept_build_find(const struct binary_id *id, const char *path);
/* Whether the copy is as good as the file with this status. If so, it becomes the last to be
 * removed. */
bool kept_build_renew(const struct binary_id *id, const char *path, const struct stat *status);

struct build_to_keep {
	struct binary_id id;
	char *path;
	int fd;
	struct stat status;
	bool is_foreign; /* its paths are a container's, so only the binary is kept */
};

/* Copies it, and removes the least recently recorded builds to stay within the limits. This can
 * take seconds, and waits for others who are doing the same. */
bool kept_build_store(const struct build_to_keep *build, struct kept_limits limits);
