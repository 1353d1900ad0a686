/* Says what a blocked thread waits for, from its system call or from where the kernel has it. */
#pragma once

#include "socket_names.h"
#include "xperf/collect/wall/observation.h"

struct blocked_call {
	struct task_id id;
	const char *machine;
	int64_t number; /* negative if it is in none, or we may not see it */
	uint64_t arguments[6];
};

/* Gives the snapshot, which must know its word size, its kind and what it waits on. */
void wait_identify(const struct blocked_call *call, struct socket_names *sockets,
		   struct snapshot *snapshot);
