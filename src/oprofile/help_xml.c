#include "xperf/oprofile/help_xml.h"

#include <inttypes.h>

#include "xml_attribute.h"
#include "xperf/present/text/help_entries.h"

static void print_xml_masks(const struct event_entry *event, FILE *out)
{
	fprintf(out, "<unit_masks default=\"%" PRIu64 "\" category=\"%s\">\n",
		help_default_mask_value(event),
		event->masks_combine	 ? "bitmask"
		: event->masks.count > 1 ? "exclusive"
					 : "mandatory");
	vector_for_each(mask, &event->masks) {
		fputs("<unit_mask", out);
		xml_print_attribute(out, "name", mask->name);
		fprintf(out, " mask=\"%" PRIu64 "\"", mask->value);
		xml_print_attribute(out, "desc", mask->description);
		fputs("/>\n", out);
	}
	fputs("</unit_masks>\n", out);
}

void render_help_xml(FILE *out, const struct help_page *page)
{
	fputs("<?xml version=\"1.0\" ?>\n<help_events schemaversion=\"2.0\">\n<header", out);
	xml_print_attribute(out, "title", page->cpu.title);
	xml_print_attribute(out, "doc", page->cpu.manual);
	fputs("/>\n", out);
	vector_for_each(row, &page->rows) {
		/* The schema has no way to say that an event cannot be used. */
		if (row->unavailable)
			continue;
		fputs("<event", out);
		xml_print_attribute(out, "event_name", row->event->name);
		xml_print_attribute(out, "desc", row->event->description);
		fprintf(out, " counter_mask=\"%" PRIu32 "\" min_count=\"%" PRIu64 "\">\n",
			help_counter_mask(page, row->event), row->event->minimum_count);
		if (row->event->masks.count)
			print_xml_masks(row->event, out);
		fputs("</event>\n", out);
	}
	fputs("</help_events>\n", out);
}
