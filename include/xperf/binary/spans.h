/* Sorted runs of addresses, which is what symbols, stubs and unwind entries all come down to. */
#pragma once

#include "xperf/base/vector.h"

/* Where symbols share an address, the one with the lowest traits names it. */
enum span_trait {
	SPAN_WEAK = 1 << 0,
	SPAN_OLD_VERSION = 1 << 1, /* kept only for programs linked long ago */
	SPAN_LOCAL = 1 << 2,
	SPAN_RESOLVER = 1 << 3, /* named after the ifunc that it chooses */
	SPAN_LABEL = 1 << 4, /* not declared to be a function */
	SPAN_UNSIZED = 1 << 5, /* `size` is only an upper bound */
	SPAN_DATA = 1 << 6, /* ends what comes before it, and names nothing */
	SPAN_STUBS = 1 << 7, /* a whole PLT section */
};

struct span {
	uint64_t start;
	uint32_t size;
	uint32_t traits : 8;
	uint32_t row : 24; /* in a table of the list's owner */
	const char *name; /* borrowed; may be NULL */
} __attribute__((aligned(8))); /* for sort_by_leading_key() on i386 */

struct span_list {
	struct span *items;
	size_t count;
	size_t capacity;
};

static inline uint64_t span_end(const struct span *span)
{
	return span->start + span->size;
}

/* Both ignore a span whose size or row no real code has. */
void span_list_add(struct span_list *list, uint64_t start, uint64_t size, uint32_t traits,
		   const char *name);
void span_list_add_row(struct span_list *list, uint64_t start, uint64_t size, size_t row);
void span_list_clear(struct span_list *list);

/* Sorts by start, keeping the order of equals. */
void span_list_order(struct span_list *list);
/* Sorts the list and keeps, for each start, the span with the name that people know best. */
void span_list_sort(struct span_list *list);
/* Makes a sorted list disjoint. A sized span interrupts earlier ones; an unsized one does not. */
void span_list_flatten(struct span_list *list);

/* Of a sorted list: the last span that starts at or before the address, or NULL; and the first
 * start after it, or UINT64_MAX. */
const struct span *span_list_below(const struct span_list *list, uint64_t address);
uint64_t span_list_next_start(const struct span_list *list, uint64_t address);
/* The span of a disjoint list that holds the address, or NULL. */
const struct span *span_list_find(const struct span_list *list, uint64_t address);
