#include "heading.h"

#include <string.h>

#include "command_fit.h"
#include "fields.h"
#include "xperf/present/text/ratio_text.h"

static void print_subject(struct printer *printer, const char *command, const char *session)
{
	struct area area = printer_line(printer);
	autofree char *fitted = command_fit(area.canvas, command, area.width);
	int x = area_print(area, 0, STYLE_BOLD, "%s", fitted);

	if (session && x + 2 + canvas_columns(area.canvas, session) <= area.width)
		area_print_right(area, STYLE_DIM, "%s", session);
	printer_end_line(printer);
}

static void print_event(struct printer *printer, const struct table *table, size_t index,
			size_t notes)
{
	const struct column *column = &table->columns.items[index];
	const struct profile_event *event = column->event.event;
	const struct summary *summary = table->query->summary;
	struct phrase title = column_title(table, index);
	struct area area = printer_line(printer);
	int x = 0;

	if (notes)
		area.width = area_print_right(area, STYLE_WARNING, "  %s at the end",
					      phrase_count(notes, "note").text);
	if (table->columns.count > 1 && *title.text == '#')
		x = area_print(area, x, STYLE_DIM, "%s ", title.text);
	x = area_print(area, x, STYLE_PLAIN, "%s: %s in %s sample%s", column->event.label,
		       weight_phrase(event, column->total.weight).text,
		       grouped_number(column->total.samples).text,
		       column->total.samples == 1 ? "" : "s");
	if (summary->events.count == 1 && column->total.samples < summary->samples)
		x = area_print(area, x, STYLE_PLAIN, " of %s",
			       grouped_number(summary->samples).text);
	if (event->exclude_kernel != event->exclude_user)
		area_print(area, x, STYLE_PLAIN, ", %s only",
			   event->exclude_kernel ? "user space" : "kernel");
	printer_end_line(printer);
}

void heading_print(struct printer *printer, const struct table *table, const char *session,
		   size_t notes)
{
	scoped(string_list) metrics = { 0 };

	print_subject(printer, table->recording->command, session);
	for (size_t i = 0; i < table->columns.count; i++)
		print_event(printer, table, i, i ? 0 : notes);
	ratio_preamble(table, &metrics);
	vector_for_each(line, &metrics)
		printer_paragraph(printer, STYLE_PLAIN, "%s", *line);
	if (table->is_partial)
		printer_paragraph(printer, STYLE_WARNING, PARTIAL_WARNING);
}
