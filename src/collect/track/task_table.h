/* Owns the tasks and the processes. A process lasts for as long as some task belongs to it. */
#pragma once

#include "xperf/collect/track/tracker.h"

struct task_table {
	const struct tracker_options *options;
	struct image_cache *images;

	bool has_proc; /* /proc shows these very processes */
	struct id_map tasks; /* by thread id */
	struct id_map processes; /* the newest for each pid */
	uint64_t losses; /* of side-band records; a new process has seen them all */
	uint64_t new_tasks;
	size_t inherited_mappings;
	uint32_t identities;
	uint32_t forks;
};

/* Borrows both. */
static inline struct task_table task_table_make(const struct tracker_options *options,
						struct image_cache *images)
{
	return (struct task_table){ .options = options, .images = images };
}

void task_table_clear(struct task_table *table);

/* The caller must give it a task. */
struct process *task_table_add_process(struct task_table *table, uint32_t pid, uint32_t parent_pid);
/* Gives a new process what a fork copies. */
void task_table_inherit(struct task_table *table, struct process *child,
			const struct process *parent);
/* Takes the reference. */
void task_table_set_application(struct task_table *table, struct process *process,
				struct code_image *image);
void task_table_set_unknown_application(struct task_table *table, struct process *process);

/* A reused thread id means that its last owner has gone, whether or not we were told. */
struct task *task_table_add(struct task_table *table, uint32_t tid, struct process *process);
void task_table_join(struct task_table *table, struct task *task, struct process *process);
void task_table_rename(struct task_table *table, struct task *task, const char *name);
/* A kernel thread has no executable, and goes by its name: "kworker/3:1" is "[kworker]". */
void task_table_label_kernel_thread(struct task_table *table, struct task *task);
/* For a living task, which stays in the table until it is removed. */
void task_table_end(struct task_table *table, struct task *task, uint64_t now_ns);
void task_table_remove(struct task_table *table, struct task *task);
