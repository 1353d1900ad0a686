#include "help_render.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "xperf/base/buffer.h"
#include "xperf/base/json.h"
#include "xperf/base/text.h"

enum {
	LINE_WIDTH = 99,
	TAB_WIDTH = 8,
	MASK_INDENT = 14
};

static const struct {
	const char *key;
	const char *heading;
} sources[] = {
	[SOURCE_NATIVE] = { "native", NULL },
	[SOURCE_GENERIC] = { "generic", "Generic hardware events" },
	[SOURCE_SOFTWARE] = { "software", "Software events" },
	[SOURCE_SYSFS] = { "sysfs", "Events that the kernel names in sysfs" },
};

static void print_wrapped(const char *text, bool behind_tab, int indent, FILE *out)
{
	autofree char *safe = text_printable(text);
	size_t column = behind_tab ? TAB_WIDTH : 0;
	bool first = true;
	char *rest;

	fputs(behind_tab ? "\t" : "", out);
	for (char *word = strtok_r(safe, " ", &rest); word; word = strtok_r(NULL, " ", &rest)) {
		if (!first && column + 1 + strlen(word) > LINE_WIDTH)
			column = (size_t)fprintf(out, "\n%*s", indent, "") - 1;
		else if (!first)
			column += (size_t)fprintf(out, " ");
		column += (size_t)fprintf(out, "%s", word);
		first = false;
	}
	fputc('\n', out);
}

static void other_names(const struct event_entry *event, struct string_list *names)
{
	if (*event->libpfm_name && strcasecmp(event->libpfm_name, event->name) != 0)
		string_list_add(names, "%s", event->libpfm_name);
	if (*event->aliases)
		text_split(event->aliases, ',', names);
}

static void other_mask_names(const struct mask_entry *mask, struct string_list *names)
{
	if (*mask->aliases)
		text_split(mask->aliases, ',', names);
	if (mask->has_pebs_twin)
		string_list_add(names, "%s_pebs", mask->name);
}

static void append_names(struct buffer *line, const struct string_list *names)
{
	autofree char *joined = string_list_join(names, ", ");

	if (names->count)
		buffer_printf(line, " (also %s)", joined);
}

static uint64_t all_masks(const struct event_entry *event)
{
	uint64_t value = 0;

	vector_for_each(mask, &event->masks)
		value |= mask->value;
	return value;
}

char *help_default_mask(const struct event_entry *event, bool in_hex)
{
	uint64_t value = all_masks(event);
	size_t sharing = 0;

	vector_for_each(mask, &event->masks)
		if (strcasecmp(mask->name, event->default_mask) == 0)
			value = mask->value;
	text_to_u64(event->default_mask, &value);
	vector_for_each(mask, &event->masks)
		sharing += mask->value == value;
	if (event->masks.count && !*event->default_mask)
		return xstrdup("none");
	if (sharing > 1)
		return xstrdup(event->default_mask);
	return xasprintf(in_hex ? "0x%" PRIx64 : "%" PRIu64, value);
}

static void print_masks(const struct help_page *page, const struct event_entry *event, FILE *out)
{
	autofree char *standard = help_default_mask(event, true);

	fprintf(out, "\tUnit masks (default %s)%s\n\t----------\n", standard,
		event->masks_combine && !page->as_ophelp ? ", which can be combined" : "");
	vector_for_each(mask, &event->masks) {
		scoped(string_list) names = { 0 };
		scoped(buffer) line = { 0 };

		other_mask_names(mask, &names);
		buffer_printf(&line, "0x%02" PRIx64 ": (name=%s) %s", mask->value, mask->name,
			      mask->description);
		append_names(&line, &names);
		print_wrapped(buffer_text(&line), true, MASK_INDENT, out);
	}
}

static void print_event(const struct help_page *page, const struct help_row *row, FILE *out)
{
	const struct event_entry *event = row->event;
	autofree char *name = text_printable(event->name);
	scoped(string_list) names = { 0 };
	scoped(buffer) line = { 0 };
	const char *separator = "";

	fprintf(out, "%s: (counter: %s", name,
		event->source == SOURCE_SOFTWARE ? "none"
		: event->counters		 ? ""
						 : "all");
	for (unsigned counter = 0; counter < 32; counter++) {
		if (event->counters >> counter & 1) {
			fprintf(out, "%s%u", separator, counter);
			separator = ", ";
		}
	}
	fprintf(out, ")%s\n", row->unavailable ? " [unavailable]" : "");
	other_names(event, &names);
	buffer_printf(&line, "%s", event->description);
	append_names(&line, &names);
	if (event->minimum_count)
		buffer_printf(&line, " (min count: %" PRIu64 ")", event->minimum_count);
	print_wrapped(buffer_text(&line), true, TAB_WIDTH, out);
	if (event->masks.count)
		print_masks(page, event, out);
}

/* Each reason once, with the events to which it applies. */
static void print_reasons(const struct help_page *page, FILE *out)
{
	scoped(string_list) said = { 0 };

	vector_for_each(row, &page->rows) {
		size_t others = 0;

		if (!row->reason || string_list_has(&said, row->reason))
			continue;
		string_list_add(&said, "%s", row->reason);
		vector_for_each(other, &page->rows)
			others += other != row && other->reason &&
				  !strcmp(other->reason, row->reason);

		autofree char *more = others ? xasprintf(" and %zu more", others) : xstrdup("");
		autofree char *line = xasprintf(
			"%s (%s%s): %s", row->unavailable ? "Unavailable here" : "Limited here",
			row->event->name, more, row->reason);

		print_wrapped(line, false, 2, out);
	}
	if (said.count)
		fputc('\n', out);
}

static void print_preamble(const struct help_page *page, FILE *out)
{
	scoped(string_list) usable = { 0 };

	fprintf(out, "%s: available events for CPU type \"%s\"\n\n",
		page->as_ophelp ? "oprofile" : "xperf", page->cpu.title);
	if (*page->cpu.manual)
		fprintf(out, "See %s.\n", page->cpu.manual);
	fputs("Write an event as NAME[:COUNT[:MASK[:KERNEL[:USER]]]] or NAME[:MASK...][:u|:k].\n"
	      "A mask is its name, or its number where no other mask shares that.\n\n",
	      out);
	vector_for_each(row, &page->rows)
		if (!row->unavailable)
			string_list_add(&usable, "%s", row->event->name);
	if (usable.count && usable.count < page->rows.count / 2) {
		autofree char *names = string_list_join(&usable, ", ");
		autofree char *line = xasprintf("Only these can be opened here: %s", names);

		print_wrapped(line, false, 2, out);
	}
}

void help_print_text(const struct help_page *page, FILE *out)
{
	enum event_source source = SOURCE_NATIVE;

	if (page->whole)
		print_preamble(page, out);
	print_reasons(page, out);
	vector_for_each(row, &page->rows) {
		if (page->whole && row->event->source != source)
			fprintf(out, "\n%s\n\n", sources[row->event->source].heading);
		source = row->event->source;
		print_event(page, row, out);
	}
}

static void add_hex(struct json_object *object, const char *key, uint64_t value)
{
	autofree char *text = xasprintf("0x%" PRIx64, value);

	json_add_text(object, key, text);
}

static void add_aliases(struct json_object *object, struct string_list *names)
{
	struct json_object *array = json_add_array(object, "aliases");

	vector_for_each(name, names)
		json_add_text(array, NULL, *name);
	string_list_clear(names);
}

static uint32_t counter_mask(const struct help_page *page, const struct event_entry *event)
{
	return event->counters ?: (1U << MIN(page->cpu.counter_count, 31)) - 1;
}

static void add_event(struct json_object *object, const struct event_entry *event)
{
	struct string_list names = { 0 };

	json_add_text(object, "name", event->name);
	other_names(event, &names);
	add_aliases(object, &names);
	json_add_text(object, "source", sources[event->source].key);
	json_add_text(object, "description", event->description);
	add_hex(object, "code", event->code);
	json_add_u64(object, "minimum_count", event->minimum_count);
	json_add_text(object, "default_mask", *event->default_mask ? event->default_mask : NULL);
	json_add_bool(object, "masks_combine", event->masks_combine);

	struct json_object *masks = json_add_array(object, "masks");

	vector_for_each(mask, &event->masks) {
		struct json_object *item = json_add_object(masks, NULL);

		json_add_text(item, "name", mask->name);
		other_mask_names(mask, &names);
		add_aliases(item, &names);
		add_hex(item, "value", mask->value);
		add_hex(item, "extra", mask->extra);
		json_add_text(item, "description", mask->description);
	}
}

void help_print_json(const struct help_page *page, FILE *out)
{
	owned(json_object) document = json_new();

	json_add_text(document, "cpu_type", page->cpu.type);
	json_add_text(document, "cpu", page->cpu.title);

	struct json_object *events = json_add_array(document, "events");

	vector_for_each(row, &page->rows) {
		struct json_object *object = json_add_object(events, NULL);

		add_event(object, row->event);
		if (row->event->source == SOURCE_NATIVE)
			add_hex(object, "counters", counter_mask(page, row->event));
		if (page->cpu.is_this_machine) {
			json_add_bool(object, "available", !row->unavailable);
			json_add_text(object, "reason", row->reason);
		}
	}
	fprintf(out, "%s\n", json_text(document, true));
}

static void print_attribute(const char *key, const char *value, FILE *out)
{
	autofree char *safe = text_printable(value);

	fprintf(out, " %s=\"", key);
	for (const char *next = safe; *next; next++) {
		if (strchr("<>&\"", *next))
			fprintf(out, "&#%d;", *next);
		else
			fputc(*next, out);
	}
	fputc('"', out);
}

static void print_xml_masks(const struct event_entry *event, FILE *out)
{
	autofree char *standard = help_default_mask(event, false);

	fputs("<unit_masks", out);
	print_attribute("default", standard, out);
	fprintf(out, " category=\"%s\">\n",
		event->masks_combine	 ? "bitmask"
		: event->masks.count > 1 ? "exclusive"
					 : "mandatory");
	vector_for_each(mask, &event->masks) {
		fputs("<unit_mask", out);
		print_attribute("name", mask->name, out);
		fprintf(out, " mask=\"%" PRIu64 "\"", mask->value);
		print_attribute("desc", mask->description, out);
		fputs("/>\n", out);
	}
	fputs("</unit_masks>\n", out);
}

void help_print_xml(const struct help_page *page, FILE *out)
{
	fputs("<?xml version=\"1.0\" ?>\n<help_events schemaversion=\"2.0\">\n<header", out);
	print_attribute("title", page->cpu.title, out);
	print_attribute("doc", page->cpu.manual, out);
	fputs("/>\n", out);
	vector_for_each(row, &page->rows) {
		/* The schema has no way to say that an event cannot be used. */
		if (row->unavailable)
			continue;
		fputs("<event", out);
		print_attribute("event_name", row->event->name, out);
		print_attribute("desc", row->event->description, out);
		fprintf(out, " counter_mask=\"%" PRIu32 "\" min_count=\"%" PRIu64 "\">\n",
			counter_mask(page, row->event), row->event->minimum_count);
		if (row->event->masks.count)
			print_xml_masks(row->event, out);
		fputs("</event>\n", out);
	}
	fputs("</help_events>\n", out);
}

void help_print_presets(struct event_catalog *catalog, bool as_json, FILE *out)
{
	owned(json_object) document = json_new();
	struct cpu_summary cpu = event_catalog_cpu(catalog);
	struct event_preset preset;

	json_add_text(document, "cpu_type", cpu.type);

	struct json_object *presets = json_add_array(document, "presets");

	if (!as_json)
		fprintf(out, "xperf: presets for CPU type \"%s\"; PAPI_ may be left out\n\n",
			cpu.title);
	for (size_t i = 0; event_preset_at(catalog, i, &preset); i++) {
		struct json_object *object = json_add_object(presets, NULL);

		json_add_text(object, "name", preset.name);
		json_add_text(object, "description", preset.description);
		json_add_text(object, "event", *preset.event ? preset.event : NULL);
		if (!as_json)
			fprintf(out, "PAPI_%-8s %-36s %s\n", preset.name, preset.description,
				*preset.event ? preset.event : "unavailable");
	}
	if (as_json)
		fprintf(out, "%s\n", json_text(document, true));
}

static void add_encoding(struct json_object *object, const struct event_spec *event)
{
	json_add_text(object, "requested", event->requested);
	json_add_text(object, "name", event->name);
	json_add_text(object, "mask", event->mask_name);
	json_add_text(object, "pmu", event->pmu);
	json_add_u64(object, "type", event->type);
	add_hex(object, "config", event->config);
	add_hex(object, "config1", event->config1);
	add_hex(object, "config2", event->config2);
	json_add_u64(object, "exclude_kernel", event->exclude_kernel);
	json_add_u64(object, "exclude_user", event->exclude_user);
	json_add_u64(object, "precise_ip", event->precise);
	json_add_u64(object, "sample_period", event->period);
	json_add_u64(object, "sample_freq", event->frequency);
}

static void print_encoding(const struct event_spec *event, FILE *out)
{
	autofree char *name =
		xasprintf("%s%s%s%s%s", event->pmu, *event->pmu ? "::" : "", event->name,
			  *event->mask_name ? ":" : "", event->mask_name);
	autofree char *safe = text_printable(name);

	fprintf(out, "%s type=%" PRIu32 " config=0x%" PRIx64, safe, event->type, event->config);
	if (event->config1 || event->config2)
		fprintf(out, " config1=0x%" PRIx64 " config2=0x%" PRIx64, event->config1,
			event->config2);
	fprintf(out, " exclude_kernel=%d exclude_user=%d", event->exclude_kernel,
		event->exclude_user);
	if (event->precise)
		fprintf(out, " precise_ip=%d", event->precise);
	fprintf(out, " sample_%s=%" PRIu64 "\n", event->frequency ? "freq" : "period",
		event->frequency ?: event->period);
}

void help_print_encodings(const struct event_list *events, bool as_json, FILE *out)
{
	if (!as_json) {
		vector_for_each(event, events)
			print_encoding(event, out);
		return;
	}

	owned(json_object) document = json_new();

	add_encoding(document, &events->items[0]);

	struct json_object *all = json_add_array(document, "events");

	vector_for_each(event, events)
		add_encoding(json_add_object(all, NULL), event);
	fprintf(out, "%s\n", json_text(document, true));
}
