/* What this kernel's perf_event interface offers beyond Linux 2.6.32's. Found by trying, since
 * vendors backport. */
#pragma once

#include "xperf/base/macros.h"

struct kernel_features {
	bool sample_id_all;
	bool exclude_guest;
	bool exclude_callchain;
	bool user_stack; /* PERF_SAMPLE_REGS_USER and PERF_SAMPLE_STACK_USER */
	bool dummy_event;
	bool mmap2;
	bool comm_exec;
	bool clockid;
	bool build_id;
	bool lost_count; /* PERF_FORMAT_LOST */
};

/* Costs one system call on a current kernel. All false where no event can be opened. */
void kernel_features_probe(struct kernel_features *features);
