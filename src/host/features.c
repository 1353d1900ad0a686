#include "xperf/host/features.h"

#include <time.h>

#include "xperf/base/alloc.h"
#include "xperf/host/system.h"

#define FEATURE(member)                                           \
	{                                                         \
#member, offsetof(struct kernel_features, member) \
	}

static const struct {
	const char *name;
	size_t offset;
} known_features[] = {
	FEATURE(sample_id_all), FEATURE(exclude_guest), FEATURE(exclude_callchain),
	FEATURE(user_stack),	FEATURE(dummy_event),	FEATURE(mmap2),
	FEATURE(comm_exec),	FEATURE(clockid),	FEATURE(context_switch),
	FEATURE(build_id),	FEATURE(lost_count),
};

_Static_assert(ARRAY_SIZE(known_features) == sizeof(struct kernel_features), "one is left out");

static bool *feature_at(struct kernel_features *features, size_t index)
{
	return (bool *)((char *)features + known_features[index].offset);
}

static bool kernel_accepts(const struct kernel_features *wanted)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = wanted->dummy_event ? PERF_COUNT_SW_DUMMY : PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = NS_PER_SECOND,
		.read_format = wanted->lost_count ? FORMAT_LOST : 0,
		.disabled = 1,
		.exclude_kernel = 1,
		.sample_id_all = wanted->sample_id_all,
		.exclude_guest = wanted->exclude_guest,
		.exclude_callchain_kernel = wanted->exclude_callchain,
		.mmap2 = wanted->mmap2,
		.comm_exec = wanted->comm_exec,
		.use_clockid = wanted->clockid,
		.clockid = wanted->clockid ? CLOCK_MONOTONIC : 0,
		.context_switch = wanted->context_switch,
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
	for (size_t i = 0; i < ARRAY_SIZE(known_features); i++)
		*feature_at(features, i) = true;
	if (kernel_accepts(features))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(known_features); i++) {
		struct kernel_features alone = { 0 };

		*feature_at(&alone, i) = true;
		*feature_at(features, i) = kernel_accepts(&alone);
	}
}

void kernel_features_list_missing(const struct kernel_features *features, struct string_list *names)
{
	struct kernel_features copy = *features;

	for (size_t i = 0; i < ARRAY_SIZE(known_features); i++)
		if (!*feature_at(&copy, i))
			string_list_add(names, "%s", known_features[i].name);
}
