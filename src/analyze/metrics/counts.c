#include "xperf/analyze/metrics/counts.h"

#include <math.h>
#include <string.h>

static uint64_t scaled_count(const struct reading *reading)
{
	if (!reading->running_ns || reading->running_ns >= reading->enabled_ns)
		return reading->count;

	double estimate =
		(double)reading->count * (double)reading->enabled_ns / (double)reading->running_ns;

	return (uint64_t)MIN(estimate + 0.5, (double)INT64_MAX);
}

void count_table_add(struct count_table *table, int place, const struct reading *readings)
{
	size_t count = table->events->count;

	if (table->split != SPLIT_NONE || !table->rows.count)
		vector_for_each(event, table->events)
			vector_push(&table->rows, (struct count_row){ event, .place = place });
	for (size_t i = 0; i < count; i++) {
		struct reading *sum = &table->rows.items[table->rows.count - count + i].this_run;

		sum->count += scaled_count(&readings[i]);
		sum->enabled_ns += readings[i].enabled_ns;
		sum->running_ns += readings[i].running_ns;
	}
}

static double exact_mean(const struct count_row *row)
{
	return row->runs ? (double)row->total / (double)row->runs : 0;
}

/* Welford's method: a sum of squares would lose a small spread among large counts. */
static void add_run(struct count_row *row, uint64_t count)
{
	double from_old_mean = (double)count - exact_mean(row);

	row->least = row->runs ? MIN(row->least, count) : count;
	row->most = MAX(row->most, count);
	row->total += count;
	row->runs++;
	row->squared_deviations += from_old_mean * ((double)count - exact_mean(row));
}

void count_table_end_run(struct count_table *table, uint64_t duration_ns)
{
	vector_for_each(row, &table->rows) {
		if (row->this_run.running_ns || !row->this_run.enabled_ns)
			add_run(row, row->this_run.count);
		row->enabled_ns += row->this_run.enabled_ns;
		row->running_ns += row->this_run.running_ns;
		row->this_run = (struct reading){ 0 };
	}
	table->runs++;
	table->total_duration_ns += duration_ns;
}

struct count_table count_table_begin(const struct event_list *events, enum count_split split,
				     bool whole_cpus)
{
	return (struct count_table){ .events = events, .split = split, .whole_cpus = whole_cpus };
}

void count_table_clear(struct count_table *table)
{
	vector_clear(&table->rows);
	table->runs = table->total_duration_ns = 0;
}

uint64_t count_table_duration_ns(const struct count_table *table)
{
	return table->runs ? table->total_duration_ns / table->runs : 0;
}

bool count_table_is_scaled(const struct count_table *table)
{
	vector_for_each(row, &table->rows)
		if (count_row_is_scaled(row))
			return true;
	return false;
}

uint64_t count_row_mean(const struct count_row *row)
{
	return row->runs ? (row->total + row->runs / 2) / row->runs : 0;
}

bool count_row_has_unit(const struct count_row *row)
{
	return row->event->scale > 0 || *row->event->unit;
}

double count_row_value(const struct count_row *row)
{
	return exact_mean(row) * (row->event->scale > 0 ? row->event->scale : 1);
}

bool count_rows_ran_together(const struct count_row *a, const struct count_row *b)
{
	return a == b || (a->event->group && a->event->group == b->event->group) ||
	       (!count_row_is_scaled(a) && !count_row_is_scaled(b));
}

double count_row_deviation(const struct count_row *row)
{
	return row->runs > 1 ? sqrt(MAX(row->squared_deviations, 0) / (double)(row->runs - 1)) : 0;
}

double count_row_deviation_percent(const struct count_row *row)
{
	return row->total ? 100 * count_row_deviation(row) / exact_mean(row) : 0;
}

double count_row_percent_counted(const struct count_row *row)
{
	if (row->running_ns >= row->enabled_ns)
		return 100;
	return 100 * (double)row->running_ns / (double)row->enabled_ns;
}

bool count_row_is_scaled(const struct count_row *row)
{
	return count_row_percent_counted(row) < 99.995; /* whatever does not print as 100.00 */
}

char *count_row_label(const struct count_row *row)
{
	const struct event_spec *event = row->event;
	bool replaced = event->is_cycles && event->type <= PERF_TYPE_SOFTWARE &&
			strncasecmp(event->requested, event->name, strlen(event->name)) != 0;
	const char *label = replaced ? event->name : event->requested;

	if (event->cpus.count && !strstr(label, event->pmu))
		return xasprintf("%s/%s/", event->pmu, label);
	return xstrdup(label);
}
