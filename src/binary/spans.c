#include "xperf/binary/spans.h"

#include <string.h>

#include "xperf/base/bisect.h"
#include "xperf/base/sort.h"

static bool is_plausible(uint64_t start, uint64_t size)
{
	return size && size <= UINT32_MAX && size <= UINT64_MAX - start;
}

void span_list_add(struct span_list *list, uint64_t start, uint64_t size, uint32_t traits,
		   const char *name)
{
	if (is_plausible(start, size))
		vector_push(list, { .start = start, .size = size, .traits = traits, .name = name });
}

void span_list_add_row(struct span_list *list, uint64_t start, uint64_t size, size_t row)
{
	struct span span = { .start = start, .size = size, .row = row };

	if (is_plausible(start, size) && span.row == row)
		vector_push(list, span);
}

void span_list_clear(struct span_list *list)
{
	vector_clear(list);
}

void span_list_order(struct span_list *list)
{
	sort_by_leading_key(list->items, list->count, sizeof(*list->items));
}

/* Underscores count for more than binding: "write" is a weak alias of "__write". */
static bool is_better_known(const struct span *a, const struct span *b)
{
	int order = COMPARE(a->traits & ~SPAN_WEAK, b->traits & ~SPAN_WEAK);

	if (order || !a->name || !b->name)
		return order ? order < 0 : a->size < b->size;
	order = COMPARE(strspn(a->name, "_"), strspn(b->name, "_"));
	if (!order)
		order = COMPARE(a->traits, b->traits);
	if (!order)
		order = COMPARE(strcspn(a->name, "@"), strcspn(b->name, "@"));
	return (order ? order : strcmp(a->name, b->name)) < 0;
}

void span_list_sort(struct span_list *list)
{
	size_t kept = 0;

	span_list_order(list);
	vector_for_each(span, list) {
		if (!kept || list->items[kept - 1].start != span->start)
			list->items[kept++] = *span;
		else if (is_better_known(span, &list->items[kept - 1]))
			list->items[kept - 1] = *span;
	}
	list->count = kept;
}

/* Hands the addresses from *next up to `limit` to the innermost of the spans that are open. */
static void close_spans(struct span_list *open, uint64_t *next, uint64_t limit,
			struct span_list *flat)
{
	while (open->count) {
		const struct span *span = vector_last(open);
		uint64_t end = MIN(span_end(span), limit);

		if (end > *next) {
			struct span *part = vector_push(flat, *span);

			part->start = *next;
			part->size = (uint32_t)(end - *next);
			*next = end;
		}
		if (span_end(span) > limit)
			break;
		open->count--;
	}
	*next = limit;
}

/* Drops each unsized span that starts in a sized one, and ends the others at the next.
 * Returns whether that leaves the list disjoint. */
static bool size_unsized(struct span_list *list)
{
	uint64_t sized_end = 0;
	size_t kept = 0;
	bool disjoint = true;

	vector_for_each(span, list) {
		struct span *previous = kept ? &list->items[kept - 1] : NULL;

		if (span->traits & SPAN_UNSIZED) {
			if (span->start < sized_end)
				continue;
		} else {
			disjoint &= span->start >= sized_end;
			sized_end = MAX(sized_end, span_end(span));
		}
		if (previous && (previous->traits & SPAN_UNSIZED))
			previous->size = MIN(previous->size, span->start - previous->start);
		list->items[kept++] = *span;
	}
	list->count = kept;
	return disjoint;
}

void span_list_flatten(struct span_list *list)
{
	scoped(span_list) open = { 0 };
	struct span_list flat = { 0 };
	uint64_t next = 0;

	if (size_unsized(list))
		return;
	vector_reserve(&flat, list->count);
	vector_for_each(span, list) {
		close_spans(&open, &next, span->start, &flat);
		vector_push(&open, *span);
	}
	close_spans(&open, &next, UINT64_MAX, &flat);
	span_list_clear(list);
	*list = flat;
}

static size_t count_up_to(const struct span_list *list, uint64_t address)
{
	return bisect(i, list->count, list->items[i].start <= address);
}

const struct span *span_list_below(const struct span_list *list, uint64_t address)
{
	size_t count = count_up_to(list, address);

	return count ? &list->items[count - 1] : NULL;
}

uint64_t span_list_next_start(const struct span_list *list, uint64_t address)
{
	size_t count = count_up_to(list, address);

	return count < list->count ? list->items[count].start : UINT64_MAX;
}

const struct span *span_list_find(const struct span_list *list, uint64_t address)
{
	const struct span *span = span_list_below(list, address);

	return span && address < span_end(span) ? span : NULL;
}
