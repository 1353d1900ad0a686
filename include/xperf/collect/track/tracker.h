/* Follows threads, processes and their address spaces as a source reports their changes, in
 * order of time. Not thread-safe. */
#pragma once

#include "xperf/base/id_map.h"
#include "xperf/collect/track/address_space.h"
#include "xperf/collect/track/process_files.h"

/* One program running under one pid: an exec starts a new one. */
struct process {
	uint32_t pid;
	uint32_t parent_pid;
	uint32_t fork_number; /* counts the forks that were seen; 0 if its own was not */
	struct code_image *application; /* NULL between an exec and the program's mapping */
	struct address_space space;
	bool is_starting; /* from its exec until the aggregator has seen its own code on a stack */
	uint32_t runtimes; /* a bit for each language runtime that it has; a child inherits them */

	/* The rest is private. */
	char *command; /* may be NULL */
	bool may_read_command; /* it has not been read since the fork or exec */
	uint32_t tasks;
	uint32_t living_tasks;
	size_t inherited_mappings;
	bool is_kernel_thread;
	bool may_have_execed;
	bool has_stand_ins; /* among its mappings' images, that may yet be replaced */
	bool may_be_moving_text; /* other memory has replaced a file's, and has had no sample yet */
	uint64_t layout; /* 0 since its last change */
	uint64_t losses_seen;
	uint64_t next_reread_ns;
};

struct task {
	uint32_t tid;
	char name[16];
	struct process *process;
	uint32_t identity; /* new whenever its name or its application changes */
	struct id_map event_ids; /* for the source; emptied when the id passes to another thread */
	uint64_t sampled_in_run; /* for the aggregator: the last of its runs that has a sample of
				    this task */

	/* The rest is private. */
	uint64_t ended_ns; /* 0 while it lives */
	bool active;
};

static inline bool task_has_ended(const struct task *task)
{
	return task->ended_ns;
}

/* The command line of its process, or "" if that ended before we could read it. */
const char *task_command(const struct task *task);

struct task_id {
	uint32_t pid;
	uint32_t tid;
};

struct new_mapping {
	const struct mmap_fields *mmap;
	const struct mapper *mapper;
	struct code_image *image;
};

struct tracker_options {
	bool live; /* the processes are this machine's, now, so /proc can fill gaps */
	bool marks_exec; /* the kernel tells an exec from a rename */
	bool monotonic; /* times are CLOCK_MONOTONIC */
	const struct origin *origin; /* unless live; with NULL, no file is read */
	struct string_list *notes; /* may be NULL */

	/* Any of these may be NULL. A process is ending when it exits or execs, and is forgotten a
	 * little later, when no more samples can come. */
	void (*mapped)(void *context, struct process *process, const struct new_mapping *mapping);
	void (*forked)(void *context, struct process *child, struct process *parent,
		       uint64_t time_ns);
	void (*application_known)(void *context, struct process *process);
	void (*process_ending)(void *context, struct process *process);
	void (*process_forgotten)(void *context, struct process *process);
	void *context;
};

struct tracker;

NEVER_NULL struct tracker *tracker_new(const struct tracker_options *options);
void tracker_free(struct tracker *tracker); /* accepts NULL; calls nothing back */
DEFINE_OWNED(tracker)

const struct tracker_options *tracker_get_options(const struct tracker *tracker);

/* The next thing that this process does is an exec. */
void tracker_expect_exec(struct tracker *tracker, uint32_t pid);
/* Learns a running process and its threads from /proc. */
void tracker_adopt(struct tracker *tracker, uint32_t pid);

/* The changes that follow happened at this time. */
void tracker_advance(struct tracker *tracker, uint64_t time_ns);
/* A new process or, if the two have one pid, a new thread. */
void tracker_fork(struct tracker *tracker, struct task_id parent_id, struct task_id child);
void tracker_exit(struct tracker *tracker, uint32_t tid);

/* The exec that is announced next has this command line, which is taken. With NULL, /proc is asked.
 */
void tracker_offer_command(struct tracker *tracker, char *command);
void tracker_rename(struct tracker *tracker, struct task_id id, const char *name, bool is_exec);
/* An executable mapping. `time_ns` is 0 if the source cannot tell when it was made. */
void tracker_map(struct tracker *tracker, struct task_id id, const struct mmap_fields *mmap,
		 uint64_t time_ns);
/* For a source that hears of no changes, but reads /proc: the mappings that a process has now.
 * `is_new_program` if it has run an exec since the last that were given. */
void tracker_take_maps(struct tracker *tracker, struct task_id id, uint32_t parent_pid,
		       const struct process_maps *maps, bool is_new_program);
/* Some changes were lost, so what is known of every process may be stale. */
void tracker_note_loss(struct tracker *tracker);

/* The task that a sample names; never NULL. Lasts until the next change. */
struct task *tracker_task(struct tracker *tracker, uint32_t pid, uint32_t tid, uint64_t time_ns);
/* Looks in /proc if there is no mapping for a sampled address. NULL if there still is none. If the
 * image may be another by the next sample, the mapping begins and ends at `ip`, so that no caller
 * uses it again. */
const struct mapping *tracker_find_mapping(struct tracker *tracker, struct task *task, uint64_t ip);

/* Gives up a reference from code_image_hold(). */
void tracker_release_image(struct tracker *tracker, struct code_image *image);

/* A number, never 0, that is this process's alone, for as long as its mappings and their images'
 * unwind rules stay as they are. */
uint64_t tracker_layout(struct tracker *tracker, struct process *process);

/* Call it about once a second. Forgets tasks that have ended, even unannounced. */
void tracker_trim(struct tracker *tracker);

/* One that has not ended, or NULL. */
const struct task *tracker_any_living_task(const struct tracker *tracker);

/* How many threads and processes have turned up since the last call. */
uint64_t tracker_take_task_count(struct tracker *tracker);
/* Has those that are still running counted as if they had just turned up. */
void tracker_recount_tasks(struct tracker *tracker);
