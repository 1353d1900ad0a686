/* Making, finding and finishing the rows of a table. */
#pragma once

#include "xperf/analyze/table/table.h"

#define NO_KEY ((struct row_key){ NO_INDEX, NO_INDEX, NO_INDEX, NO_INDEX })

/* The table owns the row. */
NEVER_NULL struct row *row_new(struct table *table, struct row_key key);

/* Makes it a ROW_GROUP that stands for the value. */
void row_make_group(struct table *table, struct row *row, struct dimension_value value);

/* Frees all the rows of the table, and their side columns. */
void rows_free(struct table *table);

/* The key of a function within an application. */
struct row_key row_key_for_symbol(const struct table *table, uint32_t application, uint32_t symbol);

/* Rows by key, numbered from 0. All zero is empty. */
struct row_set {
	struct row_list rows;
	struct hash_index index;
};

/* Adds the row, if it is new, to the set and to `list`. */
uint32_t row_set_find(struct row_set *set, struct table *table, struct row_key key,
		      struct row_list *list);
/* The same, and charges the pick to it. */
struct row *row_set_charge(struct row_set *set, struct table *table, struct row_key key,
			   struct row_list *list, const struct pick *pick);
void row_set_add(struct row_set *set, struct row *row);
struct row *row_set_lookup(const struct row_set *set, struct row_key key); /* NULL if absent */
void row_set_clear(struct row_set *set);

/* Never in a part of a sum, since a small core's largest row may be nothing much. */
bool weight_reaches_threshold(const struct table *table, size_t column, uint64_t weight);
/* In any column; by inclusive weight if the view is ranked by that. */
bool row_reaches_threshold(const struct table *table, const struct row *row);
void rows_apply_threshold(const struct table *table, struct row_list *rows);

/* Largest first. Threads and CPUs add up; of events, the first decides. */
int figures_compare(const struct table *table, const struct figure *a, const struct figure *b);

enum row_order {
	ORDER_AS_ASKED,
	ORDER_BY_VADDR,
	ORDER_LARGEST_FIRST, /* by inclusive weight, as is the next */
	ORDER_LARGEST_LAST,
};

void rows_sort(const struct table *table, struct row_list *rows, enum row_order order);
void rows_set_shares(const struct table *table, struct row_list *rows, const struct figure *whole);

/* Names and sorts the rows, and gives their figures as shares of `whole`, or if that is NULL of
 * the columns. */
void rows_finish(struct table *table, struct row_list *rows, enum row_order order,
		 const struct figure *whole);
