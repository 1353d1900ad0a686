/* Keeps the address space of each process in a task table true: from the mappings that a source
 * reports, and from /proc where those fall short. */
#pragma once

#include "task_table.h"

/* All zero but for `tasks`, which it borrows, is a new one. */
struct mapping_table {
	struct task_table *tasks;
	uint64_t now_ns; /* of the latest record */
	/* When a command was let run, by CLOCK_MONOTONIC; 0 once a record has been dated by it. */
	uint64_t exec_due_ns;

	/* The rest is private. */
	uint64_t least_lag_ns; /* of the records' clock behind CLOCK_MONOTONIC, modulo 2^64 */
	uint64_t sure_lag_ns; /* a lower bound on that lag, from exec_due_ns; 0 if there is none */
	struct mapping single_use; /* see tracker_find_mapping() */
	uint64_t layouts;
	uint64_t layouts_at_trim;
};

/* In these two, `time_ns` is that of the mapping's record, or 0. Each returns a reference to the
 * mapping's image; the first leaves the address space as it is. */
struct code_image *mapping_table_identify(struct mapping_table *table, const struct task *task,
					  const struct mmap_fields *mmap, uint64_t time_ns);
struct code_image *mapping_table_add(struct mapping_table *table, struct task *task,
				     const struct mmap_fields *mmap, uint64_t time_ns);

/* For a list from /proc, which also tells the application. */
void mapping_table_add_all(struct mapping_table *table, struct task *task,
			   const struct process_maps *maps);
/* Reads that list itself. False if the process has gone. */
bool mapping_table_reread(struct mapping_table *table, struct task *task);
/* Does nothing unless records were lost since the process was last known. */
void mapping_table_recover_from_loss(struct mapping_table *table, struct task *task);
void mapping_table_replace_stand_ins(struct mapping_table *table, struct process *process,
				     uint64_t time_ns);

/* These are described at tracker_find_mapping() and tracker_layout(). */
const struct mapping *mapping_table_find(struct mapping_table *table, struct task *task,
					 uint64_t ip);
uint64_t mapping_table_layout(struct mapping_table *table, struct process *process);

/* Frees what the images can spare. */
void mapping_table_trim(struct mapping_table *table);
