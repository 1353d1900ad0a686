#include "fields.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "xperf/analyze/metrics/ratios.h"
#include "xperf/present/canvas/figures.h"
#include "xperf/present/text/ratio_text.h"

#define TITLES_WIDTH 36 /* for those of all the events together */

void fields_clear(struct fields *fields)
{
	vector_clear(fields);
}

static const struct figure *line_figures(const struct table *table, const struct line *line)
{
	bool is_inclusive = query_needs_stacks(table->options);

	return is_inclusive && line->row->kind != ROW_GROUP ? line->row->inclusive
							    : line->row->self;
}

const struct figure *line_share(const struct table *table, const struct line *line, size_t column)
{
	return &line_figures(table, line)[column];
}

struct phrase column_title(const struct table *table, size_t column)
{
	size_t width = 0;

	vector_for_each(other, &table->columns)
		width += MAX(strlen(other->event.label) + 1, SHARE_WIDTH);
	return width <= TITLES_WIDTH ? phrase_of("%s", table->columns.items[column].event.label)
				     : phrase_of("#%zu", column + 1);
}

static struct phrase change_phrase(const struct change *change)
{
	if (change->kind != CHANGE_RELATIVE)
		return phrase_of(change->kind == CHANGE_NEW ? "new" : "gone");
	return phrase_of("%+.1f%%", change->percent);
}

static struct phrase spread_phrase(const struct field *field, const struct table *table,
				   const struct row *row)
{
	const struct spread *spread = &table->divisions.items[row->slot].spreads[field->index];

	if (field->kind == FIELD_GREATEST_ID)
		return spread->greatest ? phrase_of("%" PRIu64, spread->greatest_id)
					: (struct phrase){ "" };
	return weight_phrase(table->columns.items[field->index].event.event,
			     field->kind == FIELD_LEAST	 ? spread->least
			     : field->kind == FIELD_MEAN ? spread->mean
							 : spread->greatest);
}

static struct phrase ratio_phrase(const struct ratio *ratio, const struct figure *figures)
{
	double value = ratio_value(ratio, figures);

	return isnan(value) ? (struct phrase){ "" } : phrase_ratio(value);
}

struct phrase field_text(const struct field *field, const struct table *table,
			 const struct line *line)
{
	static const struct phrase blank;
	const struct row *row = line->row;
	bool is_code = row->kind == ROW_PLAIN;
	size_t index = field->index;

	switch (field->kind) {
	case FIELD_SHARE:
		return share_phrase(line_share(table, line, index));
	case FIELD_SELF:
		return row->kind == ROW_GROUP || line->is_call ? blank
							       : share_phrase(&row->self[index]);
	case FIELD_RUNNING:
		return line->is_call ? blank : share_phrase(&row->accumulated[index]);
	case FIELD_CHANGE:
		return change_phrase(&table->changes.items[row->slot][index]);
	case FIELD_SAMPLES:
		return grouped_number(line_share(table, line, index)->samples);
	case FIELD_TIME:
		return phrase_time(line_share(table, line, index)->weight);
	case FIELD_RATIO:
		return ratio_phrase(&table->ratios->list.items[index], line_figures(table, line));
	case FIELD_VADDR:
		return is_code ? phrase_of("%" PRIx64, row->vaddr) : blank;
	default:
		return spread_phrase(field, table, row);
	}
}

static void add_field(struct fields *fields, enum field_kind kind, size_t index, const char *title)
{
	vector_push(fields, { kind, index, title, (int)strlen(title) });
}

static void add_column(struct fields *fields, const struct table *table, struct lines *lines,
		       size_t column)
{
	const struct query_options *options = table->options;
	bool from_leaves = options->view == VIEW_TREE && table->query->selection->from_leaves;
	bool has_self = query_needs_stacks(options) && !from_leaves;

	add_field(fields, FIELD_SHARE, column,
		  table->columns.count > 1
			  ? lines_keep(lines, "%s", column_title(table, column).text)
		  : has_self ? "Total"
			     : "Share");
	if (has_self)
		add_field(fields, FIELD_SELF, column, "Self");
	if (options->accumulated)
		add_field(fields, FIELD_RUNNING, column, "So far");
	if (table->is_differential)
		add_field(fields, FIELD_CHANGE, column, "Change");
	if (query_layout(options) != LAYOUT_SPREAD)
		return;
	add_field(fields, FIELD_LEAST, column, "Least");
	add_field(fields, FIELD_MEAN, column, "Mean");
	add_field(fields, FIELD_GREATEST, column, "Greatest");
	add_field(fields, FIELD_GREATEST_ID, column, options->by->name);
}

/* Of a wait, a process or a state, one asks how long it took. And where the period varied, numbers
 * of samples would seem to contradict the shares. */
static bool shows_time(const struct table *table)
{
	const struct table_event *counted = &table->columns.items->event;

	return event_is_time(counted->event) && (event_is_wall_timer(counted->event) ||
						 table->options->by || counted->period_is_mean);
}

void fields_choose(struct fields *fields, const struct table *table, struct lines *lines,
		   bool has_room)
{
	for (size_t i = 0; i < table->columns.count; i++)
		add_column(fields, table, lines, i);
	for (size_t i = 0; i < table_ratio_count(table); i++)
		add_field(fields, FIELD_RATIO, i,
			  table->ratios->list.items[i].metric->definition.name);
	if (table->columns.count == 1 &&
	    (has_room || (fields->count == 1 && table->options->view != VIEW_TREE)))
		add_field(fields, shows_time(table) ? FIELD_TIME : FIELD_SAMPLES, 0,
			  shows_time(table) ? "Time" : "Samples");
	if (table->options->vaddrs)
		add_field(fields, FIELD_VADDR, 0, "Address");
	vector_for_each(line, lines) {
		for (size_t i = 0; line->row && i < fields->count; i++) {
			struct field *field = &fields->items[i];
			int width = (int)strlen(field_text(field, table, line).text);

			field->width = MAX(field->width, width);
		}
	}
}
