#pragma once

#include "script.h"

#define DESCRIPTOR_LIMIT 65536
#define SLOTS_CONFIG 0x400

/* A hardware event that the real cpu-clock stands in for. */
struct served_event {
	bool open;
	pid_t pid;
	int cpu;
	uint64_t rarity; /* nanoseconds to an occurrence */
	uint64_t read_format;
	uint64_t percent_counted;
	uint32_t pmu_type;
	uint64_t config;
	bool takes_counter;
	int leader_fd; /* its own, unless it is a member of a group */
	unsigned position; /* in its group */
	unsigned members; /* of a leader: how many have joined it, software events too */
};

/* NULL for any other descriptor. */
const struct served_event *served_event(int fd);

/* Those of the group that take a counter. */
uint64_t served_group_size(int leader_fd);

bool attr_is_cycles(const struct perf_event_attr *attr);
bool attr_is_for_package(const struct script *script, const struct perf_event_attr *attr);
bool config_is_slots_part(const struct script *script, uint64_t config);
bool attr_takes_counter(const struct script *script, const struct perf_event_attr *attr);
uint32_t attr_pmu_type(const struct perf_event_attr *attr);

bool precise_event_was_opened(void);

/* Shows the readers of mirrored rings what has been written so far. */
void update_mirrors(void);
