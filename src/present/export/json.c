#include "xperf/present/export/json.h"

#include "records.h"
#include "xperf/analyze/trust/trust.h"
#include "xperf/base/json.h"

static void add_ratio_value(struct json_object *parent, const char *key, double value)
{
	json_add_real(parent, key, value, ratio_decimals(value, RATIO_DIGITS));
}

static void add_metrics(struct json_object *document, const struct ratios *ratios)
{
	struct json_object *array = json_add_array(document, "metrics");

	vector_for_each(ratio, &ratios->list) {
		struct json_object *object = json_add_object(array, NULL);

		json_add_text(object, "name", ratio->metric->definition.name);
		json_add_text(object, "unit", ratio->metric->definition.unit);
		json_add_text(object, "formula", ratio->metric->definition.formula);
		add_ratio_value(object, "value", ratio->overall.value);
		add_ratio_value(object, "margin", ratio->overall.margin);
		json_add_bool(object, "together", ratio->is_together);
	}
	json_add_texts(document, "advice", &ratios->advice);
}

static void add_record(const struct flat_record *record, void *rows)
{
	struct json_object *row = json_add_object(rows, NULL);

	for (const struct field *field = record->fields; field < record->fields + record->count;
	     field++) {
		if (field->type == FIELD_TEXT)
			json_add_text(row, field->title, field->text);
		else if (field->type == FIELD_PERCENT)
			json_add_real(row, field->title, field->real, PERCENT_DECIMALS);
		else if (field->type == FIELD_RATIO)
			add_ratio_value(row, field->title, field->real);
		else if (field->type == FIELD_ADDRESS)
			json_add_hex(row, field->title, field->number);
		else if (field->type == FIELD_ABSENT)
			json_add_text(row, field->title, NULL);
		else if (field->type == FIELD_FLAG)
			json_add_bool(row, field->title, field->number);
		else
			json_add_u64(row, field->title, field->number);
	}
}

void render_json(FILE *out, const struct report *report)
{
	const struct table *table = report->table;
	owned(json_object) document = json_new();

	json_add_texts(document, "sessions", report->sessions);
	json_add_bool(document, "partial", table->is_partial);
	json_add_texts(document, "warnings", report->notes);

	struct json_object *events = json_add_array(document, "events");

	vector_for_each(column, &table->columns) {
		if (column->is_sum)
			continue;

		struct json_object *event = json_add_object(events, NULL);

		json_add_text(event, "event", column->event.label);
		json_add_u64(event, "samples", column->total.samples);
		json_add_u64(event, "weight", column->total.weight);
	}
	if (table_ratio_count(table))
		add_metrics(document, table->ratios);
	if (query_layout(table->options) == LAYOUT_SPREAD)
		json_add_u64(document, table->options->by->plural, table->group_count);
	records_for_each(table, add_record, json_add_array(document, "rows"));
	fprintf(out, "%s\n", json_text(document, true));
}

static void add_event(struct json_object *events, const struct event_summary *entry)
{
	const struct profile_event *event = entry->event;
	struct json_object *object = json_add_object(events, NULL);

	json_add_text(object, "requested", event->requested);
	json_add_text(object, "name", event->name);
	json_add_text(object, "label", entry->label);
	json_add_u64(object, "type", event->type);
	json_add_hex(object, "config", event->config);
	json_add_u64(object, "unit_mask", event->unit_mask);
	json_add_bool(object, "exclude_kernel", event->exclude_kernel);
	json_add_bool(object, "exclude_user", event->exclude_user);
	json_add_u64(object, "period", event->period);
	json_add_u64(object, "mean_period", entry->mean_period);
	json_add_u64(object, "frequency", event->frequency);
	json_add_u64(object, "samples", entry->samples);
	json_add_u64(object, "weight", entry->weight);
	json_add_u64(object, "counted", entry->counted);
	json_add_u64(object, "lost_samples", entry->lost_samples);
	json_add_u64(object, "throttles", entry->throttles);
}

static void add_recordings(struct json_object *document, const struct description *description)
{
	struct json_object *array = json_add_array(document, "recordings");
	scoped(string_list) notes = { 0 };

	vector_for_each(recording, &description->recordings) {
		struct json_object *object = json_add_object(array, NULL);

		json_add_text(object, "command", recording->command);
		json_add_u64(object, "start_unix_seconds",
			     recording->start_unix_ns / NS_PER_SECOND);
		json_add_text(object, "hostname", recording->hostname);
		json_add_text(object, "kernel_release", recording->kernel_release);
		json_add_text(object, "machine", recording->machine);
		json_add_text(object, "cpu", recording->cpu_name);
		json_add_bool(object, "finished", recording->finished);
		json_add_text(object, "source", *recording->source ? recording->source : "xperf");

		struct json_object *doubts = json_add_array(object, "stack_doubts");

		vector_for_each(count, &recording->doubts)
			doubt_count_to_json(count, doubts);
		if (*recording->job) {
			json_add_text(object, "job", recording->job);
			json_add_u64(object, "rank", recording->rank);
		}
	}
	recorder_notes(description, &notes);
	json_add_texts(document, "notes", &notes);
}

void render_info_json(FILE *out, const struct session_info *info)
{
	const struct summary *summary = info->summary;
	const struct recording *first = info->description->recordings.items;
	owned(json_object) document = json_new();

	json_add_text(document, "sampler", description_sampler(info->description));
	json_add_u64(document, "format_version", info->description->format_version ?: 1);
	json_add_texts(document, "sessions", info->sessions);
	json_add_text(document, "command", first ? first->command : "");
	json_add_bool(document, "finished", summary->finished);
	json_add_bool(document, "partial", summary->partial);
	json_add_u64(document, "runs", summary->time.runs);
	json_add_u64(document, "failed_runs", summary->time.failed_runs);
	json_add_u64(document, "ranks", summary->ranks);
	json_add_u64(document, "tasks", summary->time.tasks);
	json_add_u64(document, "samples", summary->samples);
	json_add_u64(document, "lost_samples", summary->lost_samples);
	json_add_u64(document, "withheld_samples", summary->withheld_samples);
	json_add_u64(document, "lost_mappings", summary->lost_mappings);
	json_add_u64(document, "throttles", summary->throttles);
	json_add_u64(document, "named_samples", summary->named_samples);
	json_add_u64(document, "imageless_samples", summary->imageless_samples);
	json_add_real(document, "elapsed_seconds", summary->elapsed_seconds, 6);
	json_add_real(document, "cpu_seconds", summary->cpu_seconds, 6);
	json_add_real(document, "covered_seconds", summary->covered_seconds, 6);
	if (summary->uncovered.runs) {
		json_add_real(document, "unsampled_cpu_seconds", summary->unsampled_cpu_seconds, 6);
		json_add_real(document, "off_cpu_seconds", summary->off_cpu_seconds, 6);
	} else {
		json_add_text(document, "unsampled_cpu_seconds", NULL);
		json_add_text(document, "off_cpu_seconds", NULL);
	}

	struct json_object *events = json_add_array(document, "events");
	struct json_object *stacks = json_add_object(document, "stacks");

	vector_for_each(entry, &summary->events)
		add_event(events, entry);
	json_add_u64(stacks, "complete", summary->stacks[STACK_COMPLETE]);
	json_add_u64(stacks, "inferred", summary->stacks[STACK_INFERRED]);
	json_add_u64(stacks, "truncated", summary->stacks[STACK_TRUNCATED]);
	add_recordings(document, info->description);
	json_add_texts(document, "warnings", info->warnings);
	fprintf(out, "%s\n", json_text(document, true));
}
