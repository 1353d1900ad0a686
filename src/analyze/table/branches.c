#include "branches.h"

#include "xperf/analyze/table/rows.h"

static struct row *add_branch(struct table *table, struct row_key key, uint32_t application,
			      bool is_recursive)
{
	struct row *row = row_new(table, key);

	row->key.application = application;
	row->slot = table->branches.count;
	vector_push(&table->branches, (struct branch){ .is_recursive = is_recursive });
	return row;
}

struct row *branch_new(struct table *table, uint32_t application, uint32_t symbol,
		       bool is_recursive)
{
	return add_branch(table, row_key_for_symbol(table, application, symbol), application,
			  is_recursive);
}

struct row *branch_new_remainder(struct table *table, uint32_t application)
{
	struct row *row = add_branch(table, NO_KEY, application, false);

	row->kind = ROW_PRUNED;
	return row;
}

void branch_finish_children(struct table *table, struct row *parent, struct row *remainder)
{
	struct row_list alone = { .items = &remainder, .count = 1 };

	rows_finish(table, &parent->parts, ORDER_AS_ASKED, NULL);
	if (parent->parts.count && remainder && row_reaches_threshold(table, remainder)) {
		rows_finish(table, &alone, ORDER_AS_ASKED, NULL);
		vector_push(&parent->parts, remainder);
	}
}

static void push_siblings(struct table *table, struct row_list *pending,
			  const struct row_list *siblings, uint32_t depth)
{
	for (size_t i = siblings->count; i-- > 0;) {
		struct row *row = siblings->items[i];
		struct branch *branch = &table->branches.items[row->slot];

		branch->depth = depth;
		branch->is_first = i == 0;
		branch->is_last = i == siblings->count - 1;
		vector_push(pending, row);
	}
}

void branches_list(struct table *table, struct row_list *roots, struct row_list *rows)
{
	struct row_list pending = { 0 };

	rows_finish(table, roots, ORDER_AS_ASKED, NULL);
	push_siblings(table, &pending, roots, 0);
	while (pending.count) {
		struct row *row = pending.items[--pending.count];

		vector_push(rows, row);
		push_siblings(table, &pending, &row->parts,
			      table->branches.items[row->slot].depth + 1);
		vector_clear(&row->parts);
	}
	vector_clear(&pending);
}
