#include "xperf/analyze/metrics/count_metrics.h"

#include <math.h>
#include <string.h>

#define TOLERATED_POINTS 10

static struct counted_metric evaluate(const struct count_table *table, const struct count_row *rows,
				      const struct metric *metric)
{
	uint32_t used = metric_events(metric);
	const struct count_row *first = used ? &rows[__builtin_ctz(used)] : NULL;
	struct counted_metric result = { .definition = &metric->definition,
					 .place = rows->place,
					 .pmu = first ? first->event->pmu : "",
					 .is_together = true,
					 .is_user_only = first };
	double counts[EVENT_LIMIT];

	for (size_t i = 0; i < table->events->count; i++) {
		counts[i] = rows[i].runs ? count_row_value(&rows[i]) : NAN;
		if (!first || !(used >> i & 1))
			continue;
		result.is_together &= count_rows_ran_together(first, &rows[i]);
		/* A clock covers both modes, whatever it was told. */
		result.is_user_only &= rows[i].event->exclude_kernel &&
				       (rows[i].event->type != PERF_TYPE_SOFTWARE ||
					rows[i].event->config > PERF_COUNT_SW_TASK_CLOCK);
		if (strcmp(rows[i].event->pmu, first->event->pmu) != 0)
			result.pmu = "";
	}
	if (!metric_evaluate(metric, counts, (double)count_table_duration_ns(table), &result.value))
		result.value = NAN;
	return result;
}

/* A formula's corrections can take a part slightly out of range. Far out, the counts contradict
 * each other, and no advice can rest on them. */
static double plausible_part(double percent)
{
	return percent >= -TOLERATED_POINTS && percent <= 100 + TOLERATED_POINTS ? percent : NAN;
}

/* Each type of core divides its own slots, so each has its own largest part. */
static void mark_bottlenecks(const struct metric_list *metrics, struct counted_metric *results)
{
	for (size_t i = 0; i < metrics->count; i++) {
		double values[METRIC_LIMIT];

		for (size_t j = 0; j < metrics->count; j++)
			values[j] = strcmp(results[j].pmu, results[i].pmu)
					    ? 0
					    : plausible_part(results[j].value);
		results[i].is_bottleneck =
			metrics_bottleneck(metrics, values) == &metrics->items[i];
	}
}

void count_table_metrics(const struct count_table *table, struct counted_metrics *results)
{
	const struct metric_list *metrics = table->events->metrics;

	if (!metrics || !metrics->count)
		return;
	for (size_t first = 0; first < table->rows.count; first += table->events->count) {
		vector_for_each(metric, metrics)
			vector_push(results, evaluate(table, &table->rows.items[first], metric));
		mark_bottlenecks(metrics, &results->items[results->count - metrics->count]);
	}
}

void counted_metrics_clear(struct counted_metrics *results)
{
	vector_clear(results);
}
