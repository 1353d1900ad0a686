/* What /proc and /sys say about this machine and this user. Plain data, so tests can make it up.
 * Facts explain a refusal; only trying a call shows what is allowed. */
#pragma once

#include "xperf/base/macros.h"

struct host_facts {
	char hostname[65];
	char kernel_release[65]; /* for display only */
	char machine[65]; /* as uname -m */
	char cpu_name[128];
	uint32_t cpu_khz; /* 0 if unknown */
	int paranoid;
	uint64_t max_sample_rate; /* 0 if unknown */
	uint64_t mlock_bytes_per_cpu; /* perf_event_mlock_kb */
	uint64_t memlock_limit_bytes; /* UINT64_MAX if nothing limits this user's rings */
};

void host_facts_gather(struct host_facts *host);
