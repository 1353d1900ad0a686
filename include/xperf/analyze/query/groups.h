/* Groups picks by their values in some dimensions. Sections, spreads, columns and exports all use
 * this one grouping. */
#pragma once

#include "xperf/analyze/query/picks.h"

/* What tells two values of a dimension apart. */
enum group_key {
	KEY_ID,
	KEY_ID_OR_TEXT, /* the text only where there is no id */
	KEY_ID_AND_TEXT,
};

struct group {
	const struct context *context; /* of its first pick; gives its values */
	uint64_t weight;

	/* Set by groups_split(). */
	struct picks picks;
	uint64_t order;
};

/* In order of their first picks. All zero is empty. */
struct groups {
	struct group *items;
	size_t count;
	size_t capacity;
	uint32_t *number_of_context; /* plus one; 0 if it is in no group */
};

/* Groups by `count` adjoining rows of the table of dimensions, from `first`. Only counts make
 * groups: an arc joins the one that has its values, if any does. */
struct groups groups_find(const struct query *query, const struct picks *picks,
			  const struct dimension *first, size_t count, enum group_key key);
void groups_clear(struct groups *groups);

/* NO_INDEX if the context is in no group. */
static inline uint32_t groups_number(const struct groups *groups, uint32_t context)
{
	return groups->number_of_context[context] - 1;
}

/* Copies each pick into its group, and then sorts the groups by `order`.
 * groups_number() cannot be used afterwards. */
void groups_split(struct groups *groups, const struct query *query, const struct picks *picks,
		  uint64_t (*order)(const struct query *query, const struct context *context));
/* An order for that: by the value in the dimension of --by. */
uint64_t groups_order_as_asked(const struct query *query, const struct context *context);
