/* Counting from start to finish: the loop that launches each run, or watches a target, and reads
 * the counters. It prints nothing, but tells a listener. */
#pragma once

#include "xperf/collect/pmu/counters.h"
#include "xperf/collect/target/launch.h"

/* It borrows all that it points to. */
struct count_request {
	const struct counting_plan *plan;
	struct launcher *launcher; /* NULL: count `target` */
	const struct target *target;
	uint64_t runs;
	uint64_t interval_ns; /* 0: read the counters only at the end */
	uint64_t interval_limit; /* 0: none */
};

struct count_listener {
	void *context;
	void (*tell)(void *context, const char *note);
	/* The counters of a target are open. */
	void (*started)(void *context);
	/* What was counted in one place since the last time: a reading for each event. */
	void (*add)(void *context, int place_id, const struct reading *readings);
	/* All places have been added for a run or an interval. Returns whether to go on. */
	bool (*end_stretch)(void *context, uint64_t elapsed_ns);
	/* A signal ended the command. */
	void (*command_killed)(void *context, const struct command_end *end);
};

/* Sets `*status` to the exit status that stands for the command, if that can be told. */
struct error *count_loop_run(const struct count_request *request,
			     const struct count_listener *listener, int *status);
