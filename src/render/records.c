#include "records.h"

/* Where a record's fields come from. */
struct origin {
	const struct table *table;
	size_t column;
	const struct row *named; /* has the names */
	const struct row *counted; /* has the figures: the same row, or one of its callers */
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

static void add_figure(struct flat_record *record, const char *const titles[3],
		       const struct figure *figure)
{
	add_number(record, titles[0], FIELD_NUMBER, figure->samples);
	add_number(record, titles[1], FIELD_NUMBER, figure->weight);
	record->fields[record->count++] = (struct field){ .title = titles[2],
							  .type = FIELD_PERCENT,
							  .percent = figure->percent };
}

static void fill(const struct origin *origin, struct flat_record *record)
{
	static const char *const self[] = { "samples", "weight", "percent" };
	static const char *const inclusive[] = { "inclusive_samples", "inclusive_weight",
						 "inclusive_percent" };
	const struct query_options *options = origin->table->options;
	const struct row *row = origin->named;

	record->count = 0;
	add_text(record, "event", origin->table->columns.items[origin->column].event.label);
	add_figure(record, self, &origin->counted->self[origin->column]);
	add_text(record, "application", row->application);
	add_text(record, "image", row->image);
	if (options->view != VIEW_IMAGES)
		add_text(record, "symbol", row->symbol);
	if (query_needs_stacks(options))
		add_figure(record, inclusive, &origin->counted->inclusive[origin->column]);
	if (options->view == VIEW_CALLS) {
		add_text(record, "caller_image", origin->counted->image);
		add_text(record, "caller", origin->counted->symbol);
	}
	if (options->view == VIEW_TREE)
		add_number(record, "depth", FIELD_NUMBER, row->depth);
	if (options->inlines)
		add_number(record, "inlined", FIELD_FLAG, row->is_inlined);
	if (options->vaddrs)
		add_number(record, "address", FIELD_ADDRESS, row->vaddr);
	if (options->sources) {
		add_text(record, "file", row->source_file);
		add_number(record, "line", FIELD_NUMBER, row->source_line);
	}
}

void records_blank(const struct table *table, struct flat_record *record)
{
	struct figure zero = { 0 };
	struct row row = { .self = &zero, .inclusive = &zero };

	fill(&(struct origin){ .table = table, .named = &row, .counted = &row }, record);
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

void records_for_each(const struct table *table,
		      void (*visit)(const struct flat_record *record, void *context), void *context)
{
	struct flat_record record;

	for (size_t column = 0; column < table->columns.count; column++) {
		vector_for_each(row, &table->rows) {
			struct row_list finest = finest_rows(table, row);

			vector_for_each(part, &finest) {
				struct origin origin = { table, column, *part, *part };

				if (table->options->view == VIEW_CALLS)
					origin.named = *row;
				if (!(*part)->self[column].samples &&
				    !(*part)->inclusive[column].samples)
					continue;
				fill(&origin, &record);
				visit(&record, context);
			}
		}
	}
}
