/* Arithmetic on rows of task times. */
#pragma once

#include "xperf/profile/model/profile.h"

/* All zero is empty. */
struct time_rows {
	struct task_time *items;
	size_t count;
	size_t capacity;
};

void time_rows_clear(struct time_rows *spans);

/* The sum of many short waits may be spread over a long time, but cannot lie within the exact
 * intervals that its thread has there. This shares such rows out between those. Totals stay. */
void time_rows_fit_long_rows(const struct profile *profile, struct time_rows *spans);

/* The part of the row's samples or weight that lies before a time. Differences of this add up to
 * the whole amount exactly. */
uint64_t span_amount_before(const struct task_time *row, uint64_t amount, uint64_t time_ns);

static inline uint64_t span_end_ns(const struct task_time *row)
{
	return row->start_ns + row->length_ns;
}
