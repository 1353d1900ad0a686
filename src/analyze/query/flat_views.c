/* The views that look only at where samples fell. */
#include "xperf/analyze/query/rows.h"

static void finish(struct table *table, enum row_order order_of_parts)
{
	rows_apply_threshold(table);
	rows_finish(table, &table->rows, ORDER_AS_ASKED, NULL);
	vector_for_each(row, &table->rows)
		rows_finish(table, &(*row)->parts, order_of_parts, (*row)->self);
}

void view_images(struct table *table)
{
	const struct query *query = table->query;
	scoped(row_set) set = { 0 };

	vector_for_each(pick, &query->picks) {
		uint32_t image = query->profile->frames.items[pick->count->frame].image;
		struct row_list *list = &table->rows;
		struct row_key key = NO_KEY;

		if (!(table->options->merge & MERGE_APPLICATIONS)) {
			key.application =
				resolver_file(query->resolver, pick->context->application);
			list = &row_set_charge(&set, table, key, list, pick)->parts;
		}
		key.image = resolver_file(query->resolver, image);
		row_set_charge(&set, table, key, list, pick);
	}
	finish(table, ORDER_AS_ASKED);
}

void gather_symbols(struct table *table)
{
	const struct query *query = table->query;
	scoped(row_set) set = { 0 };
	const struct context *context = NULL;
	struct row *row = NULL;

	vector_for_each(pick, &query->picks) {
		uint32_t symbol = resolver_leaf(query->resolver, pick->count->frame);

		/* Counts come in order of context and offset, so most go where the last went. */
		if (row && row->key.symbol == symbol && pick->context == context)
			figure_add(&row->self[pick->column], pick->count->samples,
				   pick->count->weight);
		else
			row = row_set_charge(
				&set, table,
				row_key_for_symbol(table, pick->context->application, symbol),
				&table->rows, pick);
		context = pick->context;

		struct row_key key = row->key;

		key.frame = pick->count->frame;
		if (table->options->view == VIEW_ADDRESSES)
			row_set_charge(&set, table, key, &row->parts, pick);
	}
}

void view_symbols(struct table *table)
{
	gather_symbols(table);
	finish(table, ORDER_BY_VADDR);
}
