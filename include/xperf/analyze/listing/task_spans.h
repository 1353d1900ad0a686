/* What the page's lanes and a trace start from: the task times that a selection admits, and the
 * threads and processes that they belong to. */
#pragma once

#include "xperf/analyze/listing/sample_index.h"

/* A thread or a process, while it had one command line. */
struct track {
	const struct task_info *task; /* one of its tasks; the pid is NO_INDEX if it is of many */
	const char *name; /* its last, and its first if that was another */
	uint64_t start_ns;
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
	VECTOR(struct task_time) rows; /* `event` is a number of the index; no length is 0 */
	struct tracks threads;
	struct tracks processes;
	struct string_pool strings;
};

/* Fails if the selected samples have no task times, or were chosen by something that those lack. */
struct error *task_spans_select(const struct sample_index *index, struct task_spans *spans);
void task_spans_clear(struct task_spans *spans);

/* The part of the row's samples or weight that lies before a time. Differences of this add up to
 * the whole amount exactly. */
uint64_t span_amount_before(const struct task_time *row, uint64_t amount, uint64_t time_ns);

static inline uint64_t span_end_ns(const struct task_time *row)
{
	return row->start_ns + row->length_ns;
}
