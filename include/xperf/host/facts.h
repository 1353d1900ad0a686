/* What /proc and /sys say about this machine and this user. Plain data, so tests can make it up.
 * Facts explain a refusal; only trying a call shows what is allowed. */
#pragma once

#include "xperf/base/macros.h"

struct host_facts {
	char hostname[65];
	char kernel_release[65]; /* for display only */
	char machine[65]; /* as uname -m, but never under a 32-bit personality */
	char cpu_name[128];
	uint32_t cpu_khz; /* 0 if unknown */
	int paranoid;
	uint64_t max_sample_rate; /* 0 if unknown */
	uint64_t mlock_bytes_per_cpu; /* perf_event_mlock_kb */
	uint64_t memlock_limit_bytes; /* UINT64_MAX if nothing limits this user's rings */

	/* Each is false where there is no evidence for it. */
	bool lacks_perf_events; /* the kernel has settings, but none for perf_event */
	bool lacks_pmu; /* sysfs lists event sources, but no CPU among them */
	bool lacks_apic;
	bool is_intel;
	bool is_arm;
	bool virtual_machine;
	bool nmi_watchdog;
	bool seccomp_filter;
	bool selinux_enforcing;
	bool user_namespace; /* our capabilities, if any, count for nothing with perf_event */
	bool root; /* which in a container need not bring the capabilities */
	bool cap_sys_admin;
	bool cap_perfmon;
};

void host_facts_gather(struct host_facts *host);
/* As it is now, or 0. The kernel lowers it whenever its interrupts have run long. */
uint64_t host_max_sample_rate(void);
