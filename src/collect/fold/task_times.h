/* Adds up each task's samples by step of time, for the profile's table of task times. */
#pragma once

#include "xperf/collect/frames/sample.h"

/* All zero is empty. A row's event is the aggregator's number until the row is handed over. */
struct task_times {
	VECTOR(struct task_time) rows;
	struct id_map tasks; /* the profile's, by identity */
	struct id_map steps; /* rows, by all that makes them differ */
	uint32_t last_identity;
	uint32_t last_row;
};

/* `row` lacks only its task. A length of 0 means an instant. */
void task_times_add(struct task_times *times, struct profile *profile, const struct task *task,
		    struct task_time row);

void task_times_clear(struct task_times *times);
