/* Which live processes run a CPython that xperf can read. The sources' threads read stacks through
 * it, and the runtime on the main thread tells it what the mappings show. Any thread may call. */
#pragma once

#include "xperf/base/id_map.h"
#include "xperf/collect/runtime/python/stack.h"
#include "xperf/collect/track/tracker.h"

struct python_processes;

NEVER_NULL struct python_processes *python_processes_new(void);
void python_processes_free(struct python_processes *processes); /* accepts NULL */

/* As python_stack_read(). Also NULL if the process runs no such CPython, which is found out once,
 * from /proc; or if `processes` is NULL. */
struct python_stack *python_processes_read(struct python_processes *processes, struct task_id id);

/* A process has been seen to have one, or such a process has ended or run another program. */
void python_processes_add(struct python_processes *processes, uint32_t pid);
void python_processes_remove(struct python_processes *processes, uint32_t pid);
/* Whether more have been added than removed. Accepts NULL. */
bool python_processes_exist(struct python_processes *processes);
/* Puts their pids into the map, as its keys. */
void python_processes_list(struct python_processes *processes, struct id_map *pids);

/* Whether a live process maps a file that is named like an interpreter. */
bool python_may_run_in(uint32_t pid);
