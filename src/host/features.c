#include "xperf/host/features.h"

#include <time.h>

#include "xperf/base/alloc.h"
#include "xperf/host/system.h"

static const size_t feature_offsets[] = {
	offsetof(struct kernel_features, sample_id_all),
	offsetof(struct kernel_features, exclude_guest),
	offsetof(struct kernel_features, exclude_callchain),
	offsetof(struct kernel_features, user_stack),
	offsetof(struct kernel_features, dummy_event),
	offsetof(struct kernel_features, mmap2),
	offsetof(struct kernel_features, comm_exec),
	offsetof(struct kernel_features, clockid),
	offsetof(struct kernel_features, build_id),
	offsetof(struct kernel_features, lost_count),
};

_Static_assert(ARRAY_SIZE(feature_offsets) == sizeof(struct kernel_features), "one is left out");

static bool *feature_at(struct kernel_features *features, size_t index)
{
	return (bool *)((char *)features + feature_offsets[index]);
}

static bool kernel_accepts(const struct kernel_features *wanted)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = wanted->dummy_event ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = NS_PER_SECOND,
		.read_format = wanted->lost_count ? PERF_FORMAT_LOST : 0,
		.disabled = 1,
		.exclude_kernel = 1,
		.sample_id_all = wanted->sample_id_all,
		.exclude_guest = wanted->exclude_guest,
		.exclude_callchain_kernel = wanted->exclude_callchain,
		.mmap2 = wanted->mmap2,
		.comm_exec = wanted->comm_exec,
		.use_clockid = wanted->clockid,
		.clockid = wanted->clockid ? CLOCK_MONOTONIC : 0,
		.build_id = wanted->build_id,
	};

	if (wanted->user_stack) {
		attr.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
		attr.sample_regs_user = 1; /* every architecture has a register 0 */
		attr.sample_stack_user = sizeof(uint64_t);
	}

	autoclose int fd = system_event_open(&attr, 0, -1, -1, 0);

	return fd >= 0;
}

void kernel_features_probe(struct kernel_features *features)
{
	for (size_t i = 0; i < ARRAY_SIZE(feature_offsets); i++)
		*feature_at(features, i) = true;
	if (kernel_accepts(features))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(feature_offsets); i++) {
		struct kernel_features alone = { 0 };

		*feature_at(&alone, i) = true;
		*feature_at(features, i) = kernel_accepts(&alone);
	}
}
