#pragma once

#include "script.h"

#define DESCRIPTOR_LIMIT 65536

/* A hardware event that the real cpu-clock stands in for. */
struct served_event {
	bool open;
	pid_t pid;
	int cpu;
	uint64_t rarity; /* nanoseconds to an occurrence */
	uint64_t read_format;
	uint64_t percent_counted;
};

/* NULL for any other descriptor. */
const struct served_event *served_event(int fd);

bool precise_event_was_opened(void);

/* Shows the readers of mirrored rings what has been written so far. */
void update_mirrors(void);
