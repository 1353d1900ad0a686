#include "xperf/present/export/help_json.h"

#include "xperf/base/json.h"
#include "xperf/present/text/help_entries.h"

/* Enough for RAPL's scale, which is 2 to the power -32. */
#define SCALE_DECIMALS 32

static const char *const source_keys[] = {
	[SOURCE_NATIVE] = "native",	    [SOURCE_GENERIC] = "generic",
	[SOURCE_SOFTWARE] = "software",	    [SOURCE_SYSFS] = "sysfs",
	[SOURCE_TRACEPOINT] = "tracepoint",
};

static void add_event(struct json_object *object, const struct event_entry *event)
{
	scoped(string_list) names = { 0 };

	json_add_text(object, "name", event->name);
	help_event_aliases(event, &names);
	json_add_texts(object, "aliases", &names);
	json_add_text(object, "source", source_keys[event->source]);
	json_add_text(object, "description", event->description);
	json_add_hex(object, "code", event->code);
	json_add_hex(object, "extra", event->extra);
	json_add_hex(object, "config1", event->config1);
	json_add_u64(object, "minimum_count", event->minimum_count);
	json_add_text(object, "default_mask", *event->default_mask ? event->default_mask : NULL);
	json_add_bool(object, "masks_combine", event->masks_combine);

	struct json_object *masks = json_add_array(object, "masks");

	vector_for_each(mask, &event->masks) {
		struct json_object *item = json_add_object(masks, NULL);
		scoped(string_list) aliases = { 0 };

		json_add_text(item, "name", mask->name);
		help_mask_aliases(mask, &aliases);
		json_add_texts(item, "aliases", &aliases);
		json_add_hex(item, "value", mask->value);
		json_add_hex(item, "extra", mask->extra);
		json_add_text(item, "description", mask->description);
	}
}

void render_help_json(FILE *out, const struct help_page *page)
{
	owned(json_object) document = json_new();

	json_add_text(document, "cpu_type", page->cpu.type);
	json_add_text(document, "cpu", page->cpu.title);

	struct json_object *events = json_add_array(document, "events");

	vector_for_each(row, &page->rows) {
		struct json_object *object = json_add_object(events, NULL);

		add_event(object, row->event);
		if (row->event->source == SOURCE_NATIVE)
			json_add_hex(object, "counters", help_counter_mask(page, row->event));
		if (page->cpu.is_this_machine) {
			json_add_bool(object, "available", !row->unavailable);
			json_add_text(object, "reason", row->reason);
		}
	}
	fprintf(out, "%s\n", json_text(document, true));
}

static void add_encoding(struct json_object *object, const struct event_spec *event)
{
	json_add_text(object, "requested", event->requested);
	json_add_text(object, "name", event->name);
	json_add_text(object, "mask", event->mask_name);
	json_add_text(object, "pmu", event->pmu);
	json_add_u64(object, "type", event->type);
	json_add_hex(object, "config", event->config);
	json_add_hex(object, "config1", event->config1);
	json_add_hex(object, "config2", event->config2);
	json_add_u64(object, "exclude_kernel", event->exclude_kernel);
	json_add_u64(object, "exclude_user", event->exclude_user);
	json_add_u64(object, "precise_ip", event->precise);
	json_add_u64(object, "sample_period", event->period);
	json_add_u64(object, "sample_freq", event->frequency);
	json_add_u64(object, "exclude_host", event->exclude_host);
	json_add_u64(object, "exclude_guest", event->exclude_guest);
	json_add_bool(object, "greatest_precision", event->precise_is_greatest);
	json_add_u64(object, "group", event->group);
	json_add_bool(object, "leads_group", event->leads_group);
	json_add_real(object, "scale", event->scale ?: 1, event->scale ? SCALE_DECIMALS : 1);
	json_add_text(object, "unit", event->unit);

	struct json_object *cpumask = json_add_array(object, "cpumask");
	struct json_object *other_types = json_add_array(object, "other_types");

	vector_for_each(cpu, &event->cpumask)
		json_add_i64(cpumask, NULL, *cpu);
	vector_for_each(type, &event->other_types)
		json_add_u64(other_types, NULL, *type);
}

void render_encodings_json(FILE *out, const struct event_list *events)
{
	owned(json_object) document = json_new();

	add_encoding(document, &events->items[0]);

	struct json_object *all = json_add_array(document, "events");

	vector_for_each(event, events)
		add_encoding(json_add_object(all, NULL), event);
	fprintf(out, "%s\n", json_text(document, true));
}

static void add_metric(struct json_object *object, const struct metric_entry *entry)
{
	const struct metric_definition *metric = &entry->definition;
	owned(formula) formula = NULL;
	owned(error) unparsed = formula_parse(metric->formula, &formula);

	json_add_text(object, "name", metric->name);
	json_add_text(object, "set", *metric->set ? metric->set : NULL);
	json_add_text(object, "unit", metric->unit);
	json_add_text(object, "description", metric->description);
	json_add_text(object, "advice", *metric->advice ? metric->advice : NULL);
	json_add_text(object, "formula", metric->formula);
	json_add_text(object, "sampling_formula",
		      entry->sampling_problem ? NULL : entry->sampling_formula);
	json_add_bool(object, "available", !entry->problem);
	json_add_text(object, "reason", entry->problem);

	struct json_object *events = json_add_array(object, "events");

	for (size_t i = 0; !unparsed && i < formula_input_count(formula); i++)
		json_add_text(events, NULL, formula_input(formula, i));
}

void render_metrics_json(FILE *out, const struct cpu_summary *cpu,
			 const struct metric_listing *metrics)
{
	owned(json_object) document = json_new();

	json_add_text(document, "cpu_type", cpu->type);

	struct json_object *all = json_add_array(document, "metrics");

	vector_for_each(entry, metrics)
		add_metric(json_add_object(all, NULL), entry);
	fprintf(out, "%s\n", json_text(document, true));
}

void render_presets_json(FILE *out, struct event_catalog *catalog)
{
	owned(json_object) document = json_new();
	struct event_preset preset;

	json_add_text(document, "cpu_type", event_catalog_cpu(catalog).type);

	struct json_object *presets = json_add_array(document, "presets");

	for (size_t i = 0; event_preset_at(catalog, i, &preset); i++) {
		struct json_object *object = json_add_object(presets, NULL);

		json_add_text(object, "name", preset.name);
		json_add_text(object, "description", preset.description);
		json_add_text(object, "event", *preset.event ? preset.event : NULL);
	}
	fprintf(out, "%s\n", json_text(document, true));
}
