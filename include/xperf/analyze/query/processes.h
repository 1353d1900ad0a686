/* The processes of a profile, from its table of time by task, which every recording has. That
 * table knows nothing of code, images or CPUs. */
#pragma once

#include "xperf/analyze/query/analysis.h"

/* A process while it ran one command. The time between its fork and its exec is included. */
struct listed_process {
	uint32_t pid; /* NO_INDEX for those that were too many to keep apart */
	uint32_t recording; /* as in struct dimension_value */
	const char *command; /* its name, if its command line was not read */
};

/* All zero is empty. */
struct process_list {
	VECTOR(struct listed_process) processes;
	uint32_t *process_of_task; /* NO_INDEX for a task with no time */
};

void process_list_find(const struct query *query, struct process_list *list);
void process_list_clear(struct process_list *list);

/* NULL if the table can answer the query's selection for the whole profile; else why not. */
const char *task_times_obstacle(const struct query *query);
/* Fills a flag for each event. Fails as picks_select() does for a bad choice of event or time. */
struct error *task_times_begin(const struct query *query, bool *event_is_selected);
/* The row, with only the samples and weight that the selection admits, whatever its event. */
struct task_time task_time_selected(const struct query *query, const struct task_time *row);
