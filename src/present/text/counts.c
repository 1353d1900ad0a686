#include "xperf/present/text/counts.h"

#include <inttypes.h>
#include <string.h>

#include "xperf/analyze/metrics/count_ratios.h"
#include "xperf/base/json.h"
#include "xperf/base/phrases.h"
#include "xperf/base/text.h"

#define TENTH_NS (NS_PER_SECOND / 10)

enum {
	LABEL_MARGIN = 7,
	PLACE_WIDTH = 10,
	COUNT_WIDTH = 25,
	PERCENT_WIDTH = 18,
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

	fprintf(out, "\t%-*s", label_width, label);
	if (table->split != SPLIT_NONE)
		fprintf(out, "%-*d", PLACE_WIDTH, row->place);
	fprintf(out, "%-*s ", COUNT_WIDTH - 1, with_commas(count_row_mean(row)).text);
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
		if (table->split != SPLIT_NONE)
			fprintf(out, " (%s %d)", table->split == SPLIT_BY_CPU ? "CPU" : "task",
				ratio->row->place);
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
		fprintf(out, "%s%s%s,%" PRIu64 ",%.2f", quote, label, quote, count_row_mean(row),
			count_row_percent_counted(row));
		if (table->runs > 1)
			fprintf(out, ",%.2f", count_row_deviation_percent(row));
		fputc('\n', out);
	}
}

static void add_coverage(struct json_object *item, const struct count_table *table,
			 const struct count_row *row)
{
	if (table->split != SPLIT_NONE)
		json_add_i64(item, table->split == SPLIT_BY_CPU ? "cpu" : "thread", row->place);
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
		add_coverage(item, table, ratio->row);
	}
	fprintf(out, "%s\n", json_text(document, !heading->interval_ns));
}
