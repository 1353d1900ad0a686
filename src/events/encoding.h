/* What a name stands for, before the request's rate and modes are added. */
#pragma once

#include "xperf/base/buffer.h"
#include "xperf/events/spec.h"

struct sysfs_pmu;

struct encoding {
	const char *name; /* borrowed, like the description */
	const char *description;
	struct string_list mask_names;
	struct string_list mask_descriptions;
	uint64_t unit_mask;
	uint32_t type;
	uint64_t configs[3];
	uint8_t precise;
	uint64_t minimum_count;
	uint32_t counters;
	const struct sysfs_pmu *pmu; /* if sysfs encoded it */
	double scale; /* this and the rest are as in event_spec */
	char unit[EVENT_UNIT_SIZE];
	VECTOR(uint32_t) other_types;
};

static inline void encoding_clear(struct encoding *encoding)
{
	string_list_clear(&encoding->mask_names);
	string_list_clear(&encoding->mask_descriptions);
	vector_clear(&encoding->other_types);
	*encoding = (struct encoding){ 0 };
}
