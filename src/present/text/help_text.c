#include "xperf/present/text/help_text.h"

#include <inttypes.h>
#include <string.h>

#include "xperf/base/buffer.h"
#include "xperf/base/text.h"
#include "xperf/present/text/help_entries.h"

enum {
	LINE_WIDTH = 99,
	TAB_WIDTH = 8,
	MASK_INDENT = 14
};

static const char *const headings[] = {
	[SOURCE_GENERIC] = "Generic hardware events",
	[SOURCE_SOFTWARE] = "Software events",
	[SOURCE_SYSFS] = "Events that the kernel names in sysfs",
	[SOURCE_TRACEPOINT] = "Tracepoints",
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

static void append_names(struct buffer *line, const struct string_list *names)
{
	autofree char *joined = string_list_join(names, ", ");

	if (names->count)
		buffer_printf(line, " (also %s)", joined);
}

static void print_masks(const struct help_page *page, const struct event_entry *event, FILE *out)
{
	autofree char *standard = help_default_mask(event, true);

	fprintf(out, "\tUnit masks (default %s)%s\n\t----------\n", standard,
		event->masks_combine && page->marks_combinable_masks ? ", which can be combined"
								     : "");
	vector_for_each(mask, &event->masks) {
		scoped(string_list) names = { 0 };
		scoped(buffer) line = { 0 };

		help_mask_aliases(mask, &names);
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

	if (event->source == SOURCE_TRACEPOINT) {
		fprintf(out, "%s%s\n", name, row->unavailable ? " [unavailable]" : "");
		return;
	}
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
	help_event_aliases(event, &names);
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
	autofree char *title = text_printable(page->cpu.title);
	scoped(string_list) usable = { 0 };

	fprintf(out, "%s: available events for CPU type \"%s\"\n\n", page->program, title);
	if (*page->cpu.manual)
		fprintf(out, "See %s.\n", page->cpu.manual);
	fputs("Write an event as NAME[:COUNT[:MASK[:KERNEL[:USER]]]] or NAME[:MASK...][:u|:k].\n"
	      "A mask is its name, or its number where no other mask shares that.\n\n",
	      out);
	if (page->sums_up_unavailable)
		return;
	vector_for_each(row, &page->rows)
		if (!row->unavailable)
			string_list_add(&usable, "%s", row->event->name);
	if (usable.count && usable.count < page->rows.count / 2) {
		autofree char *names = string_list_join(&usable, ", ");
		autofree char *line = xasprintf("Only these can be opened here: %s", names);

		print_wrapped(line, false, 2, out);
	}
}

void render_help_text(FILE *out, const struct help_page *page)
{
	enum event_source source = SOURCE_NATIVE;
	bool is_first = true;

	if (page->whole)
		print_preamble(page, out);
	if (!page->sums_up_unavailable)
		print_reasons(page, out);
	vector_for_each(row, &page->rows) {
		if (row->unavailable && page->sums_up_unavailable)
			continue;
		if (page->whole && row->event->source != source)
			fprintf(out, "%s%s\n\n", is_first && page->sums_up_unavailable ? "" : "\n",
				headings[row->event->source]);
		is_first = false;
		source = row->event->source;
		print_event(page, row, out);
	}
	if (page->sums_up_unavailable) {
		fputc('\n', out);
		print_reasons(page, out);
		fputs("'xperf help --all' lists every event, and 'xperf help --metrics' the "
		      "metrics.\n",
		      out);
	}
	if (page->whole && page->tells_of_old_libpfm) {
		fputc('\n', out);
		print_wrapped("The CPU has more events than these: " LIBPFM_IS_TOO_OLD
			      "; " EVENT_FILES_HINT ".",
			      false, 0, out);
	}
	if (page->whole && page->mentions_tracepoints)
		fputs("\nTracepoints such as sched:sched_switch are events too; "
		      "'xperf help --tracepoints' lists them.\n",
		      out);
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
	if (event->exclude_host || event->exclude_guest)
		fprintf(out, " exclude_host=%d exclude_guest=%d", event->exclude_host,
			event->exclude_guest);
	if (event->group)
		fprintf(out, " group=%u", event->group);
	if (event->precise)
		fprintf(out, " precise_ip=%d", event->precise);
	fprintf(out, " sample_%s=%" PRIu64 "\n", event->frequency ? "freq" : "period",
		event->frequency ?: event->period);
}

void render_encodings_text(FILE *out, const struct event_list *events)
{
	vector_for_each(event, events)
		print_encoding(event, out);
}

static void print_labelled(const char *label, const char *text, FILE *out)
{
	autofree char *line = xasprintf("%s%s", label, text);

	print_wrapped(line, true, TAB_WIDTH + 2, out);
}

static void print_metric(const struct metric_entry *entry, FILE *out)
{
	const struct metric_definition *metric = &entry->definition;
	autofree char *heading =
		xasprintf("%s%s%s%s%s%s%s", metric->name, *metric->unit ? " (" : "", metric->unit,
			  *metric->unit ? ")" : "", *metric->set ? ", part of " : "", metric->set,
			  entry->problem	    ? " [unavailable]"
			  : entry->sampling_problem ? " [count only]"
						    : "");

	print_wrapped(heading, false, 2, out);
	print_wrapped(metric->description, true, TAB_WIDTH, out);
	if (entry->problem) {
		print_labelled("unavailable: ", entry->problem, out);
		return;
	}
	print_labelled("= ", metric->formula, out);
	if (!entry->sampling_problem && strcmp(entry->sampling_formula, metric->formula) != 0)
		print_labelled("from samples: ", entry->sampling_formula, out);
}

void render_metrics_text(FILE *out, const struct cpu_summary *cpu,
			 const struct metric_listing *metrics)
{
	autofree char *title = text_printable(cpu->title);

	fprintf(out, "xperf: metrics for CPU type \"%s\"; give a name or a set to --metric\n\n",
		title);
	vector_for_each(entry, metrics)
		print_metric(entry, out);
}

void render_presets_text(FILE *out, struct event_catalog *catalog)
{
	autofree char *title = text_printable(event_catalog_cpu(catalog).title);
	struct event_preset preset;

	fprintf(out, "xperf: presets for CPU type \"%s\"; PAPI_ may be left out\n\n", title);
	for (size_t i = 0; event_preset_at(catalog, i, &preset); i++)
		fprintf(out, "PAPI_%-8s %-36s %s\n", preset.name, preset.description,
			*preset.event ? preset.event : "unavailable");
}
