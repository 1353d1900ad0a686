/* The values of the metrics that `xperf count` was asked for. */
#pragma once

#include "xperf/analyze/metrics/counts.h"
#include "xperf/events/metric.h"

struct counted_metric {
	const struct metric_definition *definition;
	int place; /* the thread id or CPU, if the table is split */
	const char *pmu; /* the one type of core that it is about, or empty */
	double value; /* NAN if an event was not counted, or the formula divides by zero */
	bool is_together; /* else its events are estimates from different times */
	bool is_user_only;
	bool is_bottleneck; /* its advice applies */
};

struct counted_metrics {
	struct counted_metric *items;
	size_t count;
	size_t capacity;
};

/* Evaluates the metrics of the table's events on the mean counts, for each place. */
void count_table_metrics(const struct count_table *table, struct counted_metrics *results);
void counted_metrics_clear(struct counted_metrics *results);
