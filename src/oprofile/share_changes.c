#include "xperf/oprofile/share_changes.h"

#include <math.h>
#include <string.h>

#include "xperf/analyze/table/rows.h"

static bool columns_match(const struct column *a, const struct column *b)
{
	return a->id == b->id && a->recording == b->recording &&
	       strcmp(a->event.label, b->event.label) == 0 &&
	       a->event.event->unit_mask == b->event.event->unit_mask;
}

static char *describe_columns(const struct table *table)
{
	scoped(string_list) titles = { 0 };

	vector_for_each(column, &table->columns) {
		if (table->axis == DIMENSION(EVENT))
			string_list_add(&titles, "%s (mask 0x%02x)", column->event.label,
					(unsigned)column->event.event->unit_mask);
		else
			note_add(&titles, "%s by %s", column->event.label,
				 table->axis == DIMENSION(CPU) ? "CPU" : "thread");
	}
	return string_list_join(&titles, ", ");
}

/* Gives the older table's column for each of the newer one's. */
static struct error *pair_columns(const struct table *older, const struct table *newer,
				  size_t *old_columns)
{
	size_t paired = 0;

	for (size_t i = 0; i < newer->columns.count; i++)
		for (size_t j = 0; j < older->columns.count; j++)
			if (columns_match(&newer->columns.items[i], &older->columns.items[j])) {
				old_columns[i] = j;
				paired++;
				break;
			}
	if (older->axis == newer->axis && paired == newer->columns.count &&
	    paired == older->columns.count)
		return NULL;

	autofree char *before = describe_columns(older);
	autofree char *after = describe_columns(newer);
	struct error *err = error_new("the two profiles do not have the same columns");

	error_set_cause(err, "the first has %s, and the second %s", before, after);
	return error_set_remedy(err, "choose an event that both have with event:NAME, and add up "
				     "threads and CPUs with --merge=tgid,cpu");
}

static int compare_names(const struct row *a, const struct row *b)
{
	return strcmp(a->symbol, b->symbol) ?: strcmp(a->image, b->image) ?: strcmp(a->application, b->application);
}

/* Namesakes pair up in the order of their addresses. */
static int compare_for_pairing(const void *left, const void *right)
{
	const struct row *a = *(struct row *const *)left;
	const struct row *b = *(struct row *const *)right;

	return compare_names(a, b) ?: COMPARE(a->vaddr, b->vaddr);
}

/* `old` is NULL for a function that is new. */
static struct change *set_changes(struct table *table, struct row *row, const struct row *old,
				  const size_t *old_columns)
{
	struct change *changes = xcalloc(table->columns.count, sizeof(*changes));

	row->slot = table->changes.count;
	vector_push(&table->changes, changes);
	for (size_t i = 0; i < table->columns.count; i++) {
		struct change *change = &changes[i];
		double now = row->self[i].percent;

		if (old)
			change->before = old->self[old_columns[i]];
		if (change->before.percent > 0)
			change->percent =
				100 * (now - change->before.percent) / change->before.percent;
		else if (now > 0)
			change->kind = CHANGE_NEW;
	}
	return changes;
}

/* It has its old figures until the rows are sorted. */
static struct row *add_gone(struct table *table, const struct row *old, const size_t *old_columns)
{
	struct row *row = row_new(table, NO_KEY);

	row->application = old->application;
	row->image = old->image;
	row->symbol = old->symbol;
	row->source_file = old->source_file;
	row->source_line = old->source_line;
	row->vaddr = old->vaddr;
	row->is_foreign = old->is_foreign;
	row->is_inlined = old->is_inlined;

	struct change *changes = set_changes(table, row, old, old_columns);

	for (size_t i = 0; i < table->columns.count; i++) {
		changes[i].kind = CHANGE_GONE;
		row->self[i] = changes[i].before;
	}
	return row;
}

static bool changed_enough(const struct table *table, const struct row *row, double threshold)
{
	const struct change *changes = table->changes.items[row->slot];

	for (size_t i = 0; i < table->columns.count; i++)
		if (changes[i].kind != CHANGE_RELATIVE || fabs(changes[i].percent) >= threshold)
			return true;
	return false;
}

static struct row_list sorted_for_pairing(const struct row_list *rows)
{
	struct row_list copy = { 0 };

	vector_for_each(row, rows)
		vector_push(&copy, *row);
	vector_sort(&copy, compare_for_pairing);
	return copy;
}

struct error *table_compare(const struct table *older, struct table *newer, double threshold)
{
	autofree size_t *old_columns = xcalloc(newer->columns.count, sizeof(*old_columns));

	TRY(pair_columns(older, newer, old_columns));

	struct row_list before = sorted_for_pairing(&older->rows);
	struct row_list after = sorted_for_pairing(&newer->rows);

	newer->is_differential = true;
	newer->is_partial |= older->is_partial;
	newer->rows.count = 0;
	for (size_t i = 0, j = 0; i < before.count || j < after.count;) {
		int order = i == before.count  ? 1
			    : j == after.count ? -1
					       : compare_names(before.items[i], after.items[j]);
		const struct row *old = order <= 0 ? before.items[i++] : NULL;
		struct row *row = order < 0 ? add_gone(newer, old, old_columns) : after.items[j++];

		if (order >= 0)
			set_changes(newer, row, old, old_columns);
		if (changed_enough(newer, row, threshold))
			vector_push(&newer->rows, row);
	}
	vector_clear(&before);
	vector_clear(&after);
	rows_sort(newer, &newer->rows, ORDER_AS_ASKED);
	vector_for_each(row, &newer->rows)
		if (newer->changes.items[(*row)->slot][0].kind == CHANGE_GONE)
			memset((*row)->self, 0, newer->columns.count * sizeof(struct figure));
	rows_set_shares(newer, &newer->rows, NULL);
	return NULL;
}
