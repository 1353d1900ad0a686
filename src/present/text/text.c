#include "xperf/present/text/text.h"

#include <inttypes.h>
#include <string.h>

#include "text_symbols.h"
#include "xperf/base/phrases.h"
#include "xperf/present/text/ratio_text.h"
#include "xperf/profile/model/waits.h"

enum {
	TITLE_WIDTH = 17
};

static void put_event(struct buffer *line, const struct table_event *counted, bool with_any_mask)
{
	const struct profile_event *event = counted->event;
	const char *mask = *event->mask_description ? event->mask_description : event->mask_name;

	line_text(line, "Counted %s%s%s events (%s)", event->pmu, *event->pmu ? "::" : "",
		  event->name, event->description);
	if (with_any_mask || event->unit_mask || *mask)
		line_text(line, " with a unit mask of 0x%02" PRIx64 " (%s)", event->unit_mask,
			  *mask ? mask : "No unit mask");
	line_text(line, " count %" PRIu64, counted->period);
	if (counted->period_is_mean)
		line_text(line, " on average");
	if (event->exclude_kernel != event->exclude_user)
		line_text(line, ", in %s only",
			  event->exclude_kernel ? "user space" : "the kernel");
}

static void add_line(struct buffer *line, struct string_list *lines)
{
	string_list_add(lines, "%s", buffer_text(line));
	line->size = 0;
}

void render_preamble(const struct table *table, struct string_list *lines)
{
	const struct recording *recording = table->recording;
	scoped(buffer) line = { 0 };

	line_text(&line, "CPU: %s", *recording->cpu_name ? recording->cpu_name : "unknown");
	if (recording->cpu_khz)
		line_text(&line, ", speed %g MHz (estimated)", (double)recording->cpu_khz / 1000);
	add_line(&line, lines);
	vector_for_each(event, &table->events) {
		put_event(&line, event, table->options->conventions.always_shows_unit_mask);
		add_line(&line, lines);
	}
	vector_for_each(column, &table->columns) {
		if (!column->is_sum)
			continue;
		line_text(&line, "%s is the sum over the types of core", column->event.label);
		add_line(&line, lines);
	}
	ratio_preamble(table, lines);
	if (table->is_partial)
		string_list_add(lines, PARTIAL_WARNING);
	if (table->axis == DIMENSION(EVENT))
		return;
	vector_for_each(column, &table->columns)
		if (column->id == NO_INDEX)
			string_list_add(lines, "All other samples");
		else if (column->recording)
			string_list_add(lines, "%s %u in recording %u", table->axis->column_heading,
					column->id, column->recording);
		else
			string_list_add(lines, "%s %u", table->axis->column_heading, column->id);
}

static void print_image_titles(FILE *out, const struct table *table,
			       const struct string_list *titles, const char *indent)
{
	scoped(buffer) line = { 0 };

	fputs(indent, out);
	vector_for_each(title, titles)
		fprintf(out, "%*s|", TITLE_WIDTH, *title);
	fprintf(out, "\n%s", indent);
	for (size_t i = 0; i < titles->count; i++)
		buffer_printf(&line, "  samples|      %%|");
	line_ratio_titles(&line, table);

	size_t width = line.size;

	line_end(&line, out);
	fputs(indent, out);
	line_repeat(&line, '-', width);
	line_end(&line, out);
}

/* What one asks of a process or a state is how long it took. */
static bool shows_time(const struct table *table)
{
	const struct dimension *by = table->options->by;

	return (by == DIMENSION(PROCESS) || by == DIMENSION(STATE)) && table->columns.count == 1 &&
	       event_is_time(table->events.items->event);
}

static void print_image_row(FILE *out, const struct table *table, const struct row *row,
			    const char *indent)
{
	scoped(buffer) line = { 0 };

	buffer_printf(&line, "%s", indent);
	for (size_t i = 0; i < table->columns.count; i++)
		buffer_printf(&line, "%9" PRIu64 " %s ", row->self[i].samples,
			      percent_text(row->self[i].percent).text);
	line_ratios(&line, table, row->self);
	if (row->kind == ROW_GROUP && shows_time(table))
		buffer_printf(&line, "%9s  ", phrase_time(row->self->weight).text);
	if (row->kind == ROW_GROUP)
		line_group(&line, table, row);
	else
		line_text(&line, "%s", *row->image ? row->image : row->application);
	line_end(&line, out);
}

/* Whether the row's images would only repeat what the row says. */
static bool images_are_obvious(const struct table *table, const struct row *row)
{
	if (row->parts.count != 1)
		return !row->parts.count;
	if (table->options->by == DIMENSION(STATE))
		return strcmp(row->parts.items[0]->image, WAITING_IMAGE) == 0;
	return !row->parts.items[0]->is_foreign && row->kind != ROW_GROUP;
}

static void print_images(FILE *out, const struct table *table, bool with_header)
{
	scoped(string_list) titles = { 0 };

	column_titles(table, TITLE_WIDTH, &titles);
	if (with_header)
		print_image_titles(out, table, &titles, "");
	vector_for_each(application, &table->rows) {
		const struct row_list *images = &(*application)->parts;

		print_image_row(out, table, *application, "");
		if (images_are_obvious(table, *application))
			continue;
		if (with_header)
			print_image_titles(out, table, &titles, "\t");
		vector_for_each(image, images)
			print_image_row(out, table, *image, "\t");
	}
}

void render_text(FILE *out, const struct report *report)
{
	const struct table *table = report->table;
	bool with_header = report->with_header;
	scoped(string_list) preamble = { 0 };

	if (with_header)
		render_preamble(table, &preamble);
	vector_for_each(line, &preamble)
		fprintf(out, "%s\n", *line);
	if (table->options->view == VIEW_IMAGES)
		print_images(out, table, with_header);
	else
		text_symbols(out, table, with_header);
}
