/* Whether a parallel launcher started this process, and as which rank. */
#pragma once

#include "xperf/base/macros.h"

struct job_rank {
	char job_id[64]; /* the same for every rank of one launch, and safe as a file name */
	uint64_t rank;
	uint64_t rank_count; /* 0 if unknown */
	uint64_t ranks_on_node; /* 0 if unknown */
};

/* False in a batch script or an interactive shell, which are no ranks. */
bool job_rank_detect(struct job_rank *rank);
