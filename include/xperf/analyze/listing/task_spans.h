/* What the page's lanes and a trace start from: the task times that a selection admits, and the
 * threads and processes that they belong to. */
#pragma once

#include "xperf/analyze/listing/sample_index.h"
#include "xperf/analyze/listing/time_rows.h"

/* A thread, or a process as processes.h has it. */
struct track {
	const struct task_info
		*task; /* the one that names it; the pid is NO_INDEX if it is of many */
	uint32_t process; /* the same for the threads of one */
	const char *command; /* its process's name, if the command line is not known */
	/* The sum of its shares of each event's states. By elapsed time alone, an idle pool would
	 * outrank the threads that work. */
	double importance;
};

/* The most important first. */
struct tracks {
	VECTOR(struct track) list;
	uint32_t *of_task; /* for each of the profile's tasks that has a span */
};

/* All zero is empty. */
struct task_spans {
	struct time_rows rows; /* `event` is a number of the index; no length is 0 */
	struct tracks threads;
	struct tracks processes;
};

/* Fails if the selected samples have no task times, or were chosen by something that those lack. */
struct error *task_spans_select(const struct sample_index *index, struct task_spans *spans);
void task_spans_clear(struct task_spans *spans);
