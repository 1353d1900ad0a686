/* The selected events as other tools' formats want them: one typed event is one series, whatever
 * its rates and core types. */
#pragma once

#include "xperf/analyze/query/state.h"

struct series {
	const struct profile_event *event; /* the first */
	const char *label;
	struct figure total;
};

struct series_list {
	struct series *items;
	size_t count;
	size_t capacity;
};

/* Lists those that have picks, in the order typed, and sets each pick's column. */
void series_assign(struct query *query, struct series_list *list);
void series_list_clear(struct series_list *list);

/* Drops the picks of all but the first, with a note. */
void series_keep_first(struct query *query);
