/* What this kernel's perf_event interface offers beyond Linux 2.6.32's. Found by trying, since
 * vendors backport. */
#pragma once

#include "xperf/base/string_list.h"

struct kernel_features {
	bool sample_id_all;
	bool exclude_guest;
	bool exclude_callchain;
	bool user_stack; /* PERF_SAMPLE_REGS_USER and PERF_SAMPLE_STACK_USER */
	bool dummy_event;
	bool mmap2;
	bool comm_exec;
	bool clockid;
	bool context_switch;
	bool build_id;
	bool lost_count; /* PERF_FORMAT_LOST */
};

/* Costs one system call on a current kernel. All false where no event can be opened. */
void kernel_features_probe(struct kernel_features *features);
void kernel_features_list_missing(const struct kernel_features *features,
				  struct string_list *names);
