/* Copies of the recorded programs and libraries, in the places that the user has given. */
#pragma once

#include "xperf/base/id_map.h"
#include "xperf/collect/perf_data/import.h"
#include "xperf/collect/track/mmap_fields.h"

struct copies {
	const struct perf_import_options *options;
	struct id_map paths; /* as in struct origin */
	struct id_map sought; /* by path and build id */
};

/* Call it before the mapping reaches the tracker. Only a file with its build id is a copy. */
void copies_seek(struct copies *copies, const struct mmap_fields *mmap);
void copies_clear(struct copies *copies);
