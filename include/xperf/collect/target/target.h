/* What to sample or count when there is no command to launch. */
#pragma once

#include <sys/types.h>

#include "xperf/base/string_list.h"
#include "xperf/base/vector.h"
#include "xperf/host/cpus.h"

enum target_kind {
	TARGET_PROCESSES, /* all their threads, and whatever they start later */
	TARGET_THREADS, /* just these */
	TARGET_CPUS, /* everything that runs on `cpus`; empty means the whole machine */
	TARGET_CGROUP,
};

struct target {
	enum target_kind kind;
	VECTOR(pid_t) pids;
	struct cpu_list cpus;
	int cgroup_fd; /* with TARGET_CGROUP */
};

/* Each fills an all-zero target from an option's text, and checks that what it names exists.
 * Processes may be given by name, which means all that have it and are this user's. */
struct error *target_from_pids(enum target_kind kind, const char *text, struct target *target);
struct error *target_from_cpus(const char *text /* NULL: all */, struct target *target);
struct error *target_from_cgroup(const char *path, struct target *target);
void target_clear(struct target *target);

bool target_takes_whole_cpus(const struct target *target /* NULL: a command */);

/* Adds those that exist now to a process target. */
void target_add_descendants(struct target *target);

/* Names the descendants of a process target, since only those that start later are followed. */
void target_note_children(const struct target *target, struct string_list *notes);

struct target_thread {
	pid_t pid;
	pid_t tid;
};

struct thread_list {
	struct target_thread *items;
	size_t count;
	size_t capacity;
};

/* Adds the present threads of a process or thread target. */
void target_list_threads(const struct target *target, struct thread_list *threads);
void thread_list_clear(struct thread_list *threads);

/* Raises the descriptor limit so that `count` events can be open. */
struct error *target_reserve_descriptors(size_t count);

/* Calls `attach` once for each thread of a process or thread target, and looks again until no new
 * thread turns up. An error with errno ESRCH means that the thread has gone, and is passed over.
 * `descriptors_per_thread` is what each call opens: the descriptor limit is raised to fit. */
struct error *target_for_each_thread(const struct target *target, size_t descriptors_per_thread,
				     struct error *(*attach)(void *context, pid_t pid, pid_t tid),
				     void *context);

/* Whether all of a process or thread target has ended. Zombies have. */
bool target_has_ended(const struct target *target);
