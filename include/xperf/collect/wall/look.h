/* Looks at a thread through /proc, without stopping it or disturbing its system call. */
#pragma once

#include "xperf/collect/frames/stack_ends.h"
#include "xperf/collect/runtime/python/processes.h"
#include "xperf/collect/wall/observation.h"

/* What is kept of one thread between looks. */
struct looked_at {
	struct task_id id;
	int schedstat_fd, syscall_fd, stat_fd; /* -1 unless they are kept open */
	bool has_snapshot;
	uint64_t snapshot_turns; /* the scheduler's count when that was taken */
	int64_t last_call; /* the number of the last that it was seen in, and where */
	uint64_t last_sp, last_pc;
};

static inline struct looked_at looked_at_make(struct task_id id)
{
	return (struct looked_at){ .id = id, .schedstat_fd = -1, .syscall_fd = -1, .stat_fd = -1 };
}

void looked_at_clear(struct looked_at *thread);

/* Not thread-safe. */
struct looker;

/* `machine` is as uname -m gives it. Borrows it, `ends` and `python_processes`, which may be NULL.
 * A `stack_bytes` of 0 is the default. */
NEVER_NULL struct looker *looker_new(const char *machine, const struct stack_ends *ends,
				     struct python_processes *python_processes, size_t stack_bytes);
void looker_free(struct looker *looker); /* accepts NULL */

/* Gives OBSERVED_LOOK, or OBSERVED_EXIT, with the time on CLOCK_MONOTONIC. A snapshot is of that
 * very moment: the scheduler's count shows that the thread did not run while it was taken. */
struct observation looker_look(struct looker *looker, struct looked_at *thread,
			       bool may_be_blocked);

struct call_in_progress {
	int64_t number;
	uint64_t sp, pc;
	bool is_32_bit;
};

/* A timed wait that a stop has interrupted goes on as restart_syscall(), with the same arguments.
 * This remembers the thread's system call, and returns the number under which that began. */
int64_t looker_note_call(const struct looker *looker, struct looked_at *thread,
			 struct call_in_progress call);
