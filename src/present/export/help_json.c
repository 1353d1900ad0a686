#include "xperf/present/export/help_json.h"

#include "xperf/base/json.h"
#include "xperf/present/text/help_entries.h"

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
