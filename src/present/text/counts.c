#include "xperf/present/text/counts.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "xperf/analyze/metrics/count_metrics.h"
#include "xperf/analyze/metrics/count_ratios.h"
#include "xperf/base/json.h"
#include "xperf/base/phrases.h"
#include "xperf/base/text.h"

#define TENTH_NS (NS_PER_SECOND / 10)
#define APART " (an estimate: its events were not on the counters together)"

enum {
	LABEL_MARGIN = 7,
	PLACE_WIDTH = 10,
	COUNT_WIDTH = 25,
	PERCENT_WIDTH = 18,
	TEXT_DIGITS = 3,
	DATA_DIGITS = 7,
	MOST_DECIMALS = 24,
};

struct grouped {
	char text[sizeof("18,446,744,073,709,551,615")];
};

static struct grouped with_commas(uint64_t number)
{
	struct grouped result = { "" };
	char digits[sizeof(result.text)];
	char *next = result.text;
	int length = snprintf(digits, sizeof(digits), "%" PRIu64, number);

	for (int i = 0; i < length; i++) {
		if (i && (length - i) % 3 == 0)
			*next++ = ',';
		*next++ = digits[i];
	}
	return result;
}

/* Two, or as many as a small value needs to show this many digits. */
static int decimals_for(double value, int digits)
{
	int decimals = 2;

	while (value != 0 && decimals < MOST_DECIMALS &&
	       fabs(value) < pow(10, digits - 1 - decimals))
		decimals++;
	return decimals;
}

static char *format_amount(double value, const char *unit)
{
	autofree char *printable = text_printable(unit);
	bool is_percent = strcmp(unit, "%") == 0;

	return xasprintf("%.*f%s%s", is_percent ? 2 : decimals_for(value, TEXT_DIGITS), value,
			 *unit && !is_percent ? " " : "", printable);
}

static void print_place(FILE *out, const struct count_table *table, int place)
{
	if (table->split != SPLIT_NONE)
		fprintf(out, " (%s %d)", table->split == SPLIT_BY_CPU ? "CPU" : "task", place);
}

static char *printable_label(const struct count_row *row)
{
	autofree char *label = count_row_label(row);

	return text_printable(label);
}

/* With as many decimals as it takes to tell intervals apart. */
static void print_time(FILE *out, const struct count_heading *heading)
{
	uint64_t fraction_ns = heading->unix_ns % NS_PER_SECOND;

	fprintf(out, "%" PRIu64, heading->unix_ns / NS_PER_SECOND);
	if (heading->interval_ns % TENTH_NS)
		fprintf(out, ".%03" PRIu64, fraction_ns / NS_PER_MS);
	else if (heading->interval_ns % NS_PER_SECOND)
		fprintf(out, ".%" PRIu64, fraction_ns / TENTH_NS);
	fputc('\n', out);
}

static void print_duration(FILE *out, const struct count_table *table)
{
	uint64_t duration_ns = count_table_duration_ns(table);
	uint64_t seconds = duration_ns / NS_PER_SECOND;

	fputs("Events were actively counted for ", out);
	if (!seconds)
		fprintf(out, "%" PRIu64 " nanoseconds", duration_ns);
	else if (seconds < 60)
		fprintf(out, "%.1f seconds", (double)duration_ns / NS_PER_SECOND);
	else
		fprintf(out, "%s and %s", phrase_count(seconds / 60, "minute").text,
			phrase_count(seconds % 60, "second").text);
	if (table->runs > 1)
		fprintf(out, ", the mean of %" PRIu64 " runs", table->runs);
	fputs(".\n", out);
}

static void print_titles(FILE *out, const struct count_table *table, int label_width)
{
	fprintf(out, "\t%-*s", label_width, "Event");
	if (table->split != SPLIT_NONE)
		fprintf(out, "%-*s", PLACE_WIDTH, table->split == SPLIT_BY_CPU ? "CPU" : "Task ID");
	if (table->runs > 1)
		fprintf(out, "%-*s%-*sStandard deviation\n", COUNT_WIDTH, "Mean count",
			PERCENT_WIDTH, "% time counted");
	else
		fprintf(out, "%-*s%% time counted\n", COUNT_WIDTH, "Count");
}

static void print_row(FILE *out, const struct count_table *table, const struct count_row *row,
		      int label_width)
{
	autofree char *label = printable_label(row);
	autofree char *amount = count_row_has_unit(row)
					? format_amount(count_row_value(row), row->event->unit)
					: xstrdup(with_commas(count_row_mean(row)).text);

	fprintf(out, "\t%-*s", label_width, label);
	if (table->split != SPLIT_NONE)
		fprintf(out, "%-*d", PLACE_WIDTH, row->place);
	fprintf(out, "%-*s ", COUNT_WIDTH - 1, amount);
	if (!row->runs)
		fputs("Event not counted\n", out);
	else if (row->runs > 1)
		fprintf(out, "%-*.2f%.2f%%\n", PERCENT_WIDTH, count_row_percent_counted(row),
			count_row_deviation_percent(row));
	else
		fprintf(out, "%.2f\n", count_row_percent_counted(row));
}

static void print_ratios(FILE *out, const struct count_table *table)
{
	scoped(ratio_list) ratios = { 0 };

	count_table_ratios(table, &ratios);
	if (ratios.count)
		fputs("Ratios:\n", out);
	vector_for_each(ratio, &ratios) {
		const struct event_spec *event = ratio->row->event;

		fprintf(out, "\t%.2f%s", ratio->value, ratio->words);
		if (event->exclude_kernel != event->exclude_user &&
		    event->type != PERF_TYPE_SOFTWARE)
			fputs(event->exclude_kernel ? " in user space" : " in the kernel", out);
		if (event->cpus.count)
			fprintf(out, " on %s", event->pmu);
		print_place(out, table, ratio->row->place);
		fprintf(out, "%s\n", ratio->is_together ? "" : APART);
	}
}

static void print_metric(FILE *out, const struct count_table *table,
			 const struct counted_metric *metric, int name_width)
{
	autofree char *name = text_printable(metric->definition->name);

	fprintf(out, "\t%-*s", name_width, name);
	if (isnan(metric->value)) {
		fputs("no value: an event was not counted, or a divisor is 0", out);
		print_place(out, table, metric->place);
		fputc('\n', out);
		return;
	}

	autofree char *amount = format_amount(metric->value, metric->definition->unit);

	fprintf(out, "%s%s", amount, metric->is_user_only ? " in user space" : "");
	print_place(out, table, metric->place);
	fprintf(out, "%s\n", metric->is_together ? "" : APART);
}

static void print_metrics(FILE *out, const struct count_table *table, int name_width)
{
	scoped(counted_metrics) metrics = { 0 };

	count_table_metrics(table, &metrics);
	if (metrics.count)
		fputs("Metrics:\n", out);
	vector_for_each(metric, &metrics)
		name_width = MAX(name_width, (int)strlen(metric->definition->name) + 2);
	vector_for_each(metric, &metrics)
		print_metric(out, table, metric, name_width);
	vector_for_each(metric, &metrics) {
		if (!metric->is_bottleneck)
			continue;

		autofree char *advice = text_printable(metric->definition->advice);

		if (*metric->pmu)
			fprintf(out, "On %s: ", metric->pmu);
		fputs(advice, out);
		print_place(out, table, metric->place);
		fputc('\n', out);
	}
}

void render_counts_text(FILE *out, const struct count_table *table,
			const struct count_heading *heading)
{
	autofree char *subject = text_printable(heading->subject);
	int label_width = 0;

	vector_for_each(row, &table->rows) {
		autofree char *label = printable_label(row);

		label_width = MAX(label_width, (int)strlen(label) + LABEL_MARGIN);
	}
	fputc('\n', out);
	if (heading->interval_ns) {
		fputs("Current time (seconds since epoch): ", out);
		print_time(out, heading);
	} else {
		print_duration(out, table);
	}
	fprintf(out, "Event counts (%s) for %s:\n",
		count_table_is_scaled(table) ? "scaled" : "actual", subject);
	print_titles(out, table, label_width);
	vector_for_each(row, &table->rows)
		print_row(out, table, row, label_width);
	if (!heading->without_ratios)
		print_ratios(out, table);
	print_metrics(out, table, label_width);
}

static void print_brief_metrics(FILE *out, const struct count_table *table)
{
	scoped(counted_metrics) metrics = { 0 };

	count_table_metrics(table, &metrics);
	vector_for_each(metric, &metrics) {
		autofree char *name = text_printable(metric->definition->name);

		if (table->split != SPLIT_NONE)
			fprintf(out, "%d,", metric->place);
		fprintf(out, "%s,", name);
		if (!isnan(metric->value))
			fprintf(out, "%.*f", decimals_for(metric->value, DATA_DIGITS),
				metric->value);
		fprintf(out, ",%s\n", metric->is_together ? "together" : "apart");
	}
}

void render_counts_brief(FILE *out, const struct count_table *table,
			 const struct count_heading *heading)
{
	fputc('\n', out);
	if (heading->interval_ns) {
		fputs("timestamp,", out);
		print_time(out, heading);
	}
	vector_for_each(row, &table->rows) {
		autofree char *label = printable_label(row);
		const char *quote = strchr(label, ',') ? "\"" : "";

		if (table->split != SPLIT_NONE)
			fprintf(out, "%d,", row->place);
		fprintf(out, "%s%s%s,", quote, label, quote);
		if (count_row_has_unit(row))
			fprintf(out, "%.*f", decimals_for(count_row_value(row), DATA_DIGITS),
				count_row_value(row));
		else
			fprintf(out, "%" PRIu64, count_row_mean(row));
		fprintf(out, ",%.2f", count_row_percent_counted(row));
		if (table->runs > 1)
			fprintf(out, ",%.2f", count_row_deviation_percent(row));
		if (*row->event->unit)
			fprintf(out, ",%s", row->event->unit);
		fputc('\n', out);
	}
	print_brief_metrics(out, table);
}

/* An event, a ratio or a metric. */
struct tsv_line {
	int place;
	const char *kind;
	const char *name;
	const char *pmu;
	const char *unit;
	double value; /* NAN if there is none */
	const struct count_row *row; /* NULL unless it is an event */
	bool is_together;
};

static void print_tsv_line(FILE *out, const struct count_table *table,
			   const struct count_heading *heading, const struct tsv_line *line)
{
	const struct count_row *row = line->row;
	autofree char *name = text_printable(line->name);
	autofree char *unit = text_printable(line->unit);

	if (heading->interval_ns)
		fprintf(out, "%.3f\t", (double)heading->unix_ns / NS_PER_SECOND);
	if (table->split != SPLIT_NONE)
		fprintf(out, "%d\t", line->place);
	fprintf(out, "%s\t%s\t%s\t", line->kind, name, line->pmu);
	if (row && row->runs && !count_row_has_unit(row))
		fprintf(out, "%" PRIu64, count_row_mean(row));
	else if (!isnan(line->value))
		fprintf(out, "%.*f", decimals_for(line->value, DATA_DIGITS), line->value);
	fprintf(out, "\t%s\t", unit);
	if (!row) {
		fprintf(out, "\t\t%s\n", line->is_together ? "true" : "false");
		return;
	}
	fprintf(out, "%.2f\t", count_row_percent_counted(row));
	if (row->runs > 1)
		fprintf(out, "%.2f", count_row_deviation_percent(row));
	fputs("\t\n", out);
}

void render_counts_tsv(FILE *out, const struct count_table *table,
		       const struct count_heading *heading)
{
	const char *place_title = table->split == SPLIT_BY_CPU ? "cpu\t" : "thread\t";
	scoped(ratio_list) ratios = { 0 };
	scoped(counted_metrics) metrics = { 0 };

	if (!heading->is_continued)
		fprintf(out,
			"%s%skind\tname\tpmu\tvalue\tunit\tpercent_counted\t"
			"stddev_percent\ttogether\n",
			heading->interval_ns ? "timestamp\t" : "",
			table->split == SPLIT_NONE ? "" : place_title);
	vector_for_each(row, &table->rows) {
		autofree char *label = count_row_label(row);

		print_tsv_line(out, table, heading,
			       &(struct tsv_line){ row->place, "event", label, row->event->pmu,
						   row->event->unit,
						   row->runs ? count_row_value(row) : NAN,
						   .row = row });
	}
	count_table_ratios(table, &ratios);
	vector_for_each(ratio, &ratios)
		print_tsv_line(out, table, heading,
			       &(struct tsv_line){ ratio->row->place, "ratio", ratio->key,
						   ratio->row->event->pmu, "", ratio->value,
						   .is_together = ratio->is_together });
	count_table_metrics(table, &metrics);
	vector_for_each(metric, &metrics)
		print_tsv_line(out, table, heading,
			       &(struct tsv_line){ metric->place, "metric",
						   metric->definition->name, metric->pmu,
						   metric->definition->unit, metric->value,
						   .is_together = metric->is_together });
}

static void add_place(struct json_object *item, const struct count_table *table, int place)
{
	if (table->split != SPLIT_NONE)
		json_add_i64(item, table->split == SPLIT_BY_CPU ? "cpu" : "thread", place);
}

static void add_value(struct json_object *item, double value, const char *unit)
{
	if (isnan(value))
		json_add_text(item, "value", NULL);
	else
		json_add_real(item, "value", value, decimals_for(value, DATA_DIGITS));
	json_add_text(item, "unit", unit);
}

static void add_coverage(struct json_object *item, const struct count_table *table,
			 const struct count_row *row)
{
	add_place(item, table, row->place);
	if (row->event->cpus.count)
		json_add_text(item, "pmu", row->event->pmu);
	json_add_bool(item, "exclude_kernel", row->event->exclude_kernel);
	json_add_bool(item, "exclude_user", row->event->exclude_user);
}

static void add_event(struct json_object *item, const struct count_table *table,
		      const struct count_row *row)
{
	json_add_text(item, "name", row->event->name);
	json_add_text(item, "requested", row->event->requested);
	json_add_u64(item, "count", count_row_mean(row));
	if (count_row_has_unit(row))
		add_value(item, count_row_value(row), row->event->unit);
	if (row->event->group)
		json_add_u64(item, "group", row->event->group);
	json_add_bool(item, "counted", row->runs > 0);
	json_add_bool(item, "scaled", count_row_is_scaled(row));
	json_add_real(item, "percent_counted", count_row_percent_counted(row), 2);
	if (table->runs > 1) {
		json_add_real(item, "stddev", count_row_deviation(row), 2);
		json_add_u64(item, "min", row->least);
		json_add_u64(item, "max", row->most);
	}
	add_coverage(item, table, row);
}

static void add_metrics(struct json_object *document, const struct count_table *table)
{
	scoped(counted_metrics) metrics = { 0 };

	count_table_metrics(table, &metrics);

	struct json_object *items = metrics.count ? json_add_array(document, "metrics") : NULL;

	vector_for_each(metric, &metrics) {
		struct json_object *item = json_add_object(items, NULL);

		json_add_text(item, "name", metric->definition->name);
		add_value(item, metric->value, metric->definition->unit);
		json_add_bool(item, "together", metric->is_together);
		add_place(item, table, metric->place);
		if (*metric->pmu)
			json_add_text(item, "pmu", metric->pmu);
		if (metric->is_bottleneck)
			json_add_text(item, "advice", metric->definition->advice);
	}
}

void render_counts_json(FILE *out, const struct count_table *table,
			const struct count_heading *heading)
{
	owned(json_object) document = json_new();
	scoped(ratio_list) ratios = { 0 };

	json_add_text(document, "subject", heading->subject);
	if (heading->interval_ns)
		json_add_real(document, "timestamp", (double)heading->unix_ns / NS_PER_SECOND, 3);
	json_add_real(document, "seconds", (double)count_table_duration_ns(table) / NS_PER_SECOND,
		      6);
	json_add_u64(document, "runs", table->runs);

	struct json_object *events = json_add_array(document, "events");
	struct json_object *related = json_add_array(document, "ratios");

	vector_for_each(row, &table->rows)
		add_event(json_add_object(events, NULL), table, row);
	count_table_ratios(table, &ratios);
	vector_for_each(ratio, &ratios) {
		struct json_object *item = json_add_object(related, NULL);

		json_add_text(item, "name", ratio->key);
		json_add_real(item, "value", ratio->value, 4);
		json_add_bool(item, "together", ratio->is_together);
		add_coverage(item, table, ratio->row);
	}
	add_metrics(document, table);
	fprintf(out, "%s\n", json_text(document, !heading->interval_ns));
}
