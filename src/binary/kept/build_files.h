/* Which files belong to a build, and copying them. */
#pragma once

#include "xperf/base/confined.h"
#include "xperf/binary/kept_builds.h"

/* Copies the binary, and then as many of its debug files and sources as fit into `budget` bytes.
 * Gives the bytes used, or 0 if the binary could not be copied or is no longer that build. */
uint64_t build_files_copy(const struct build_to_keep *build, const struct confined *tree,
			  uint64_t budget);
