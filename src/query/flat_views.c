/* The views that look only at where samples fell. */
#include "rows.h"

/* Adds the pick to the row with that key, which is put on `list` if it is new. */
static struct row *charge(struct table *table, struct row_set *set, struct row_key key,
			  struct row_list *list, const struct pick *pick)
{
	uint32_t number = row_set_find(set, table, key, list);
	struct row *row = set->rows.items[number];

	figure_add(&row->self[pick->column], pick->count->samples, pick->count->weight);
	return row;
}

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
			list = &charge(table, &set, key, list, pick)->parts;
		}
		key.image = resolver_file(query->resolver, image);
		charge(table, &set, key, list, pick);
	}
	finish(table, ORDER_AS_ASKED);
}

void view_symbols(struct table *table)
{
	const struct query *query = table->query;
	scoped(row_set) set = { 0 };

	vector_for_each(pick, &query->picks) {
		uint32_t symbol = resolver_leaf(query->resolver, pick->count->frame);
		struct row_key key = row_key_for_symbol(table, pick->context->application, symbol);
		struct row *row = charge(table, &set, key, &table->rows, pick);

		key.frame = pick->count->frame;
		if (table->options->view == VIEW_ADDRESSES)
			charge(table, &set, key, &row->parts, pick);
	}
	finish(table, ORDER_BY_VADDR);
}
