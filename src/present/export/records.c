#include "records.h"

#include <math.h>
#include <stdio.h>

#include "xperf/analyze/table/columns.h"

/* Where a record's fields come from. */
struct origin {
	const struct table *table;
	size_t column;
	const struct row *named; /* has the names */
	const struct row *counted; /* has the figures: the same row, or one of its callers */
	const struct row *section; /* only with LAYOUT_SECTIONS */
	const struct group_share *share; /* only with LAYOUT_SPREAD, where it has the figures */
};

static void add_text(struct flat_record *record, const char *title, const char *text)
{
	record->fields[record->count++] =
		(struct field){ .title = title, .type = FIELD_TEXT, .text = text };
}

static void add_number(struct flat_record *record, const char *title, enum field_type type,
		       uint64_t number)
{
	record->fields[record->count++] =
		(struct field){ .title = title, .type = type, .number = number };
}

static void add_real(struct flat_record *record, const char *title, enum field_type type,
		     double real)
{
	record->fields[record->count++] =
		(struct field){ .title = title, .type = type, .real = real };
}

static void add_figure(struct flat_record *record, const char *const titles[3],
		       const struct figure *figure)
{
	add_number(record, titles[0], FIELD_NUMBER, figure->samples);
	add_number(record, titles[1], FIELD_NUMBER, figure->weight);
	add_real(record, titles[2], FIELD_PERCENT, figure->percent);
}

static void add_section(struct flat_record *record, const struct table *table,
			const struct row *section)
{
	const struct dimension *by = table->options->by;
	uint32_t id = table->groups.items[section->slot].id;

	if (by->text_field)
		add_text(record, by->text_field, section->symbol);
	for (size_t i = 1; i <= by->detail_count; i++)
		add_text(record, by[i].text_field, table->groups.items[section->slot + i].text);
	if (by->id_field)
		add_number(record, by->id_field, id == NO_INDEX ? FIELD_ABSENT : FIELD_NUMBER, id);
	if (by->title_field)
		add_text(record, by->title_field, section->symbol);
}

static void add_spread(struct flat_record *record, const struct dimension *by, uint64_t id,
		       const struct spread *spread)
{
	snprintf(record->made_title, sizeof(record->made_title), "greatest_%s", by->id_field);
	add_number(record, by->id_field, FIELD_NUMBER, id);
	add_number(record, "least", FIELD_NUMBER, spread->least);
	add_number(record, "mean", FIELD_NUMBER, spread->mean);
	add_number(record, "greatest", FIELD_NUMBER, spread->greatest);
	add_number(record, record->made_title, FIELD_NUMBER, spread->greatest_id);
}

static void add_change(struct flat_record *record, const struct change *change)
{
	static const char *const before[] = { "old_samples", "old_weight", "old_percent" };

	add_figure(record, before, &change->before);
	add_real(record, "change", change->kind == CHANGE_NEW ? FIELD_ABSENT : FIELD_PERCENT,
		 change->percent);
}

/* One for each column: the inclusive ones if the view is. The caller frees them. */
static struct figure *ranked_figures(const struct origin *origin)
{
	const struct table *table = origin->table;
	bool inclusive = table->options->inclusive;
	const struct group_share *share = origin->share;

	if (!share)
		return xmemdup(inclusive ? origin->counted->inclusive : origin->counted->self,
			       table->columns.count * sizeof(struct figure));

	const struct division *division = &table->divisions.items[origin->named->slot];
	const struct group_share *first = division->shares.items;
	struct figure *figures = xcalloc(table->columns.count, sizeof(*figures));

	while (share > first && share[-1].group == share->group)
		share--;
	for (; share < first + division->shares.count && share->group == origin->share->group;
	     share++)
		figures[share->column] = inclusive ? share->inclusive : share->self;
	return figures;
}

static bool has_sums(const struct table *table)
{
	vector_for_each(column, &table->columns)
		if (column->is_sum)
			return true;
	return false;
}

/* The fields that depend on the row's other events. */
static void add_derived(const struct origin *origin, struct flat_record *record)
{
	const struct table *table = origin->table;

	if (!table_ratio_count(table) && !has_sums(table))
		return;

	autofree struct figure *figures = ranked_figures(origin);
	uint32_t sum = column_sum(table->columns.items, origin->column);

	if (has_sums(table))
		add_figure(record,
			   (const char *const[]){ "all_cores_samples", "all_cores_weight",
						  "all_cores_percent" },
			   &figures[sum == NO_INDEX ? origin->column : sum]);
	for (size_t i = 0; i < table_ratio_count(table); i++) {
		const struct ratio *ratio = &table->ratios->list.items[i];
		double value = ratio_value(ratio, figures);

		add_real(record, ratio->metric->definition.name,
			 isnan(value) ? FIELD_ABSENT : FIELD_RATIO, value);
	}
}

static void fill(const struct origin *origin, struct flat_record *record)
{
	static const char *const self[] = { "samples", "weight", "percent" };
	static const char *const inclusive[] = { "inclusive_samples", "inclusive_weight",
						 "inclusive_percent" };
	const struct table *table = origin->table;
	const struct query_options *options = table->options;
	const struct row *row = origin->named;
	const struct group_share *share = origin->share;

	record->count = 0;
	add_text(record, "event", table->columns.items[origin->column].event.label);
	add_figure(record, self, share ? &share->self : &origin->counted->self[origin->column]);
	add_text(record, "application", row->application);
	add_text(record, "image", row->image);
	if (options->view != VIEW_IMAGES)
		add_text(record, "symbol", row->symbol);
	if (query_needs_stacks(options))
		add_figure(record, inclusive,
			   share ? &share->inclusive : &origin->counted->inclusive[origin->column]);
	if (origin->section)
		add_section(record, table, origin->section);
	if (share)
		add_spread(record, options->by, share->id,
			   &table->divisions.items[row->slot].spreads[origin->column]);
	if (table->is_differential)
		add_change(record, &table->changes.items[row->slot][origin->column]);
	if (options->view == VIEW_CALLS) {
		add_text(record, "caller_image", origin->counted->image);
		add_text(record, "caller", origin->counted->symbol);
	}
	if (options->view == VIEW_TREE)
		add_number(record, "depth", FIELD_NUMBER, table->branches.items[row->slot].depth);
	if (options->inlines)
		add_number(record, "inlined", FIELD_FLAG, row->is_inlined);
	if (options->vaddrs)
		add_number(record, "address", FIELD_ADDRESS, row->vaddr);
	if (options->sources) {
		add_text(record, "file", row->source_file);
		add_number(record, "line", FIELD_NUMBER, row->source_line);
	}
	add_derived(origin, record);
}

void records_blank(const struct table *table, struct flat_record *record)
{
	enum group_layout layout = query_layout(table->options);
	autofree struct figure *zeros = xcalloc(table->columns.count, sizeof(*zeros));
	struct row row = { .self = zeros, .inclusive = zeros };
	struct group_share share = { 0 };
	struct table blank = *table;

	blank.groups.items = (struct dimension_value[DIMENSION_LIMIT]){ 0 };
	blank.branches.items = &(struct branch){ 0 };
	blank.divisions.items = &(struct division){ .spreads = &(struct spread){ 0 },
						    .shares = { .items = &share, .count = 1 } };
	blank.changes.items = (struct change *[]){ &(struct change){ 0 } };
	fill(&(struct origin){ .table = &blank,
			       .named = &row,
			       .counted = &row,
			       .section = layout == LAYOUT_SECTIONS ? &row : NULL,
			       .share = layout == LAYOUT_SPREAD ? &share : NULL },
	     record);
}

/* The rows into which this one's figures are divided most finely. */
static struct row_list finest_rows(const struct table *table, struct row **row)
{
	if (table->options->view == VIEW_CALLS)
		return (*row)->callers;
	if ((*row)->parts.count)
		return (*row)->parts;
	return (struct row_list){ .items = row, .count = (*row)->kind != ROW_PRUNED };
}

struct walk {
	struct origin origin;
	void (*visit)(const struct flat_record *record, void *context);
	void *context;
};

static void visit_origin(const struct walk *walk)
{
	struct flat_record record;

	fill(&walk->origin, &record);
	walk->visit(&record, walk->context);
}

static void visit_row(struct walk *walk)
{
	const struct table *table = walk->origin.table;
	const struct row *row = walk->origin.counted;
	size_t column = walk->origin.column;

	if (table->divisions.count) {
		vector_for_each(share, &table->divisions.items[row->slot].shares) {
			walk->origin.share = share;
			if (share->column == column)
				visit_origin(walk);
		}
	} else if (!figure_is_empty(&row->self[column]) ||
		   !figure_is_empty(&row->inclusive[column]) ||
		   (table->is_differential &&
		    table->changes.items[row->slot][column].before.samples)) {
		visit_origin(walk);
	}
}

/* A sum has no records, lest its samples count twice. Each row has one for each part instead. */
static void visit_parts(struct walk *walk)
{
	const struct table *table = walk->origin.table;
	size_t sum = walk->origin.column;

	while (++walk->origin.column < table->columns.count &&
	       table->columns.items[walk->origin.column].is_part)
		visit_row(walk);
	walk->origin.column = sum;
}

static void visit_rows(struct walk *walk, const struct row_list *rows)
{
	const struct table *table = walk->origin.table;

	vector_for_each(row, rows) {
		struct row_list finest = finest_rows(table, row);

		vector_for_each(part, &finest) {
			walk->origin.named = table->options->view == VIEW_CALLS ? *row : *part;
			walk->origin.counted = *part;
			if (table->columns.items[walk->origin.column].is_sum)
				visit_parts(walk);
			else
				visit_row(walk);
		}
	}
}

void records_for_each(const struct table *table,
		      void (*visit)(const struct flat_record *record, void *context), void *context)
{
	for (size_t column = 0; column < table->columns.count; column++) {
		struct walk walk = { .origin = { .table = table, .column = column },
				     .visit = visit,
				     .context = context };

		if (table->columns.items[column].is_part)
			continue;
		if (query_layout(table->options) != LAYOUT_SECTIONS) {
			visit_rows(&walk, &table->rows);
			continue;
		}
		vector_for_each(section, &table->rows) {
			const struct row_list alone = { .items = section, .count = 1 };

			walk.origin.section = *section;
			visit_rows(&walk, (*section)->parts.count ? &(*section)->parts : &alone);
		}
	}
}
