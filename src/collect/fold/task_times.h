/* Adds up each task's samples by step of time, for the profile's table of task times. */
#pragma once

#include "xperf/collect/frames/sample.h"
#include "xperf/profile/model/tasks.h"

/* All zero is empty. A row's event is the aggregator's number until the row is handed over. */
struct task_times {
	VECTOR(struct task_time) rows;
	struct id_map tasks; /* by identity, the task's latest row, counting from 1 */
	struct id_map steps; /* some rows, by all that makes them differ */
	uint32_t last_identity;
	uint32_t last_row;
};

static inline bool task_time_takes(const struct task_time *row, const struct sample *sample,
				   uint64_t start_ns, uint64_t length_ns)
{
	return row->start_ns == start_ns && row->length_ns == length_ns &&
	       row->event == sample->event && row->labels == sample->labels;
}

/* Points `last_row` at the sample's row for that step, which it adds if need be. */
void task_times_move(struct task_times *times, struct profile *profile, const struct sample *sample,
		     uint64_t start_ns, uint64_t length_ns);

/* `end_ns` is the sample's time since the start of the run. */
static inline void task_times_add(struct task_times *times, struct profile *profile,
				  const struct sample *sample, uint64_t end_ns, uint64_t samples)
{
	struct task_time span = { .length_ns = MIN(sample->span_ns, end_ns) };

	span.start_ns = end_ns - span.length_ns;
	task_time_round(&span, task_step_ns(vector_last(&profile->description.runs)->duration_ns));
	if (!times->rows.count || times->last_identity != sample->task->identity ||
	    !task_time_takes(&times->rows.items[times->last_row], sample, span.start_ns,
			     span.length_ns))
		task_times_move(times, profile, sample, span.start_ns, span.length_ns);
	times->rows.items[times->last_row].samples += samples;
	times->rows.items[times->last_row].weight += sample->weight;
}

void task_times_clear(struct task_times *times);
