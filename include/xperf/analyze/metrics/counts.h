/* The figures of `xperf count`: scaled totals, and their spread over runs. */
#pragma once

#include "xperf/base/vector.h"
#include "xperf/events/spec.h"
#include "xperf/host/reading.h"

enum count_split {
	SPLIT_NONE,
	SPLIT_BY_THREAD,
	SPLIT_BY_CPU
};

struct count_row {
	const struct event_spec *event;
	int place; /* the thread id or CPU, if the table is split */

	uint64_t runs; /* in which the event got onto a counter, or had nothing to count */
	uint64_t total;
	uint64_t least;
	uint64_t most;
	double squared_deviations;
	uint64_t enabled_ns;
	uint64_t running_ns;

	struct reading this_run; /* its count already scaled */
};

struct count_table {
	const struct event_list *events;
	enum count_split split;
	bool whole_cpus; /* where a clock also counts idle time */

	VECTOR(struct count_row) rows; /* by place, then by event */
	uint64_t runs;
	uint64_t total_duration_ns;
};

/* An empty table. Borrows the events. */
struct count_table count_table_begin(const struct event_list *events, enum count_split split,
				     bool whole_cpus);
/* Adds one reading for each event. A split table takes each place once, and one run. */
void count_table_add(struct count_table *table, int place, const struct reading *readings);
void count_table_end_run(struct count_table *table, uint64_t duration_ns);
void count_table_clear(struct count_table *table); /* it can then be filled again */

uint64_t count_table_duration_ns(const struct count_table *table); /* of the mean run */
bool count_table_is_scaled(const struct count_table *table);

uint64_t count_row_mean(const struct count_row *row);
/* Whether the kernel gives the event a scale or a unit, as it does for energy. */
bool count_row_has_unit(const struct count_row *row);
double count_row_value(const struct count_row *row); /* the mean, in that unit */
/* Whether both were counted over the same time: in one group, or without a break. */
bool count_rows_ran_together(const struct count_row *a, const struct count_row *b);
double count_row_deviation(const struct count_row *row); /* the sample standard deviation */
double count_row_deviation_percent(const struct count_row *row);
double count_row_percent_counted(const struct count_row *row);
bool count_row_is_scaled(const struct count_row *row);
/* As typed, unless another event took its place. The caller frees it. */
NEVER_NULL char *count_row_label(const struct count_row *row);
