/* What each thread did when, in one event: intervals that do not overlap within a thread. */
#pragma once

#include "xperf/analyze/listing/task_spans.h"

/* What an interval holds of one state. The texts are NULL where they are not known. */
struct trace_part {
	const char *state;
	const char *waits_on;
	const char *woken_by;
	uint64_t samples;
	uint64_t weight;
};

enum interval_kind {
	INTERVAL_FILLED, /* by its one part */
	INTERVAL_PARTLY, /* its one part lies somewhere within it */
	INTERVAL_MIXED, /* its parts lie within it in an unknown order */
	INTERVAL_SAMPLED, /* its one part is of an event that has no states */
};

struct trace_interval {
	uint32_t thread;
	enum interval_kind kind;
	uint64_t start_ns; /* since the first recording began; its runs follow each other */
	uint64_t length_ns;
	size_t first_part;
	size_t part_count;
};

/* A thread or a process. */
struct trace_task {
	const struct track *track;
	uint32_t id; /* its tid or pid, unless a more important one has that; then a made-up one */
	uint32_t process; /* of a thread */
};

/* All zero is empty. */
struct trace {
	struct sample_index index;
	const struct indexed_event *event;
	VECTOR(struct trace_task) processes;
	VECTOR(struct trace_task) threads;
	VECTOR(struct trace_interval) intervals; /* by thread, then by time */
	VECTOR(struct trace_part) parts;

	struct task_spans spans;
};

/* Takes elapsed time if that is selected, and otherwise the first event. */
struct error *query_trace(struct analysis *analysis, const struct selection *selection,
			  const struct query_options *options, struct trace *trace);
void trace_clear(struct trace *trace);
