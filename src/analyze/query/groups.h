/* Running a view on one group of the selected samples after another. */
#pragma once

#include "xperf/analyze/query/rows.h"

struct group {
	uint64_t key;
	struct pick_list picks;
	struct arc_pick_list arcs;
};

/* In order of key. All zero is empty. */
struct group_list {
	struct group *items;
	size_t count;
	size_t capacity;
};

/* Every group has samples. */
void group_list_split(const struct query *query,
		      uint64_t (*key_of)(const struct query *, const struct context *),
		      struct group_list *groups);
void group_list_clear(struct group_list *groups);

/* Exchanges the group's samples with the query's, so a second call restores them. */
void group_swap(struct group *group, struct query *query);

/* Gives the rows that the view has for this group. False if -i or -e leaves none. */
bool group_view(struct group *group, struct table *table, struct row_list *rows);

/* NO_INDEX if it was not kept, or is to be merged. */
uint32_t context_pid(const struct query *query, const struct context *context);
uint32_t context_tid(const struct query *query, const struct context *context);
