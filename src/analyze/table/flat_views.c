#include "flat_views.h"

#include "xperf/analyze/table/rows.h"

static void finish(struct table *table, struct row_list *rows, enum row_order order_of_parts)
{
	rows_apply_threshold(table, rows);
	rows_finish(table, rows, ORDER_AS_ASKED, NULL);
	vector_for_each(row, rows)
		rows_finish(table, &(*row)->parts, order_of_parts, (*row)->self);
}

void view_images(struct table *table, const struct picks *picks, struct row_list *rows)
{
	const struct query *query = table->query;
	scoped(row_set) set = { 0 };

	vector_for_each(pick, &picks->counts) {
		uint32_t image = query->profile->frames.items[pick->count->frame].image;
		struct row_list *list = rows;
		struct row_key key = NO_KEY;

		if (!(table->options->merge & MERGE_APPLICATIONS)) {
			key.application =
				resolver_file(query->resolver, pick->context->application);
			list = &row_set_charge(&set, table, key, list, pick)->parts;
		}
		key.image = resolver_file(query->resolver, image);
		row_set_charge(&set, table, key, list, pick);
	}
	finish(table, rows, ORDER_AS_ASKED);
}

void gather_symbols(struct table *table, const struct picks *picks, struct row_list *rows)
{
	const struct query *query = table->query;
	scoped(row_set) set = { 0 };
	const struct context *context = NULL;
	struct row *row = NULL;

	vector_for_each(pick, &picks->counts) {
		uint32_t symbol = symbolizer_leaf(query->symbolizer, pick->count->frame);

		/* Counts come in order of context and offset, so most go where the last went. */
		if (row && row->key.symbol == symbol && pick->context == context)
			figure_add(&row->self[pick->column], pick->count->samples,
				   pick->count->weight);
		else
			row = row_set_charge(
				&set, table,
				row_key_for_symbol(table, pick->context->application, symbol), rows,
				pick);
		context = pick->context;

		struct row_key key = row->key;

		key.frame = pick->count->frame;
		if (table->options->view == VIEW_ADDRESSES)
			row_set_charge(&set, table, key, &row->parts, pick);
	}
}

void view_symbols(struct table *table, const struct picks *picks, struct row_list *rows)
{
	gather_symbols(table, picks, rows);
	finish(table, rows, ORDER_BY_VADDR);
}
