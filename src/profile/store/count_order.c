#include "count_order.h"

#include <string.h>

#include "xperf/base/prefetch.h"
#include "xperf/base/sort.h"

#define ROWS_AHEAD 16

struct keyed_row {
	uint64_t key;
	uint64_t row;
};

void count_list_take(struct count_list *counts, struct profile *profile)
{
	vector_reserve(counts, counts->count + profile->counts.count);
	vector_for_each(count, &profile->counts)
		counts->items[counts->count++] = *count;
	profile_clear_counts(profile);
}

/* Each frame's place in the order of image and offset. */
static uint32_t *rank_frames(const struct profile *profile)
{
	const struct frame *frames = profile->frames.items;
	size_t count = profile->frames.count;
	autofree struct keyed_row *rows = xreallocarray(NULL, count, sizeof(*rows));
	uint32_t *ranks = xreallocarray(NULL, count, sizeof(*ranks));

	for (size_t i = 0; i < count; i++)
		rows[i] = (struct keyed_row){ frames[i].file_offset, i };
	sort_by_leading_key(rows, count, sizeof(*rows));
	for (size_t i = 0; i < count; i++)
		rows[i].key = frames[rows[i].row].image;
	sort_by_leading_key(rows, count, sizeof(*rows));
	for (size_t i = 0; i < count; i++)
		ranks[rows[i].row] = i;
	return ranks;
}

/* For going through the rows in order, which visits the counts at random. */
static const struct count *count_at(const struct count_list *counts, const struct keyed_row *rows,
				    size_t place)
{
	if (place + ROWS_AHEAD < counts->count)
		prefetch(&counts->items[rows[place + ROWS_AHEAD].row]);
	return &counts->items[rows[place].row];
}

/* Also rounds each count to its slice. */
static struct keyed_row *order_counts(struct count_list *counts, const struct profile *profile)
{
	autofree uint32_t *ranks = rank_frames(profile);
	struct keyed_row *rows = xreallocarray(NULL, counts->count, sizeof(*rows));
	uint32_t context = NO_INDEX;
	uint64_t length = 1;

	for (size_t i = 0; i < counts->count; i++) {
		struct count *count = &counts->items[i];

		if (count->context != context) {
			uint32_t run = profile->contexts.items[context = count->context].run;

			length = slice_length_ms(profile->description.runs.items[run].duration_ns);
		}

		uint64_t slice =
			MIN(count->slice_start_ms >> __builtin_ctzll(length), SLICE_LIMIT - 1);

		count->slice_start_ms = slice * length;
		rows[i] = (struct keyed_row){ (uint64_t)ranks[count->frame] * SLICE_LIMIT + slice,
					      i };
	}
	sort_by_leading_key(rows, counts->count, sizeof(*rows));
	for (size_t i = 0; i < counts->count; i++) {
		const struct count *count = count_at(counts, rows, i);

		rows[i].key = (uint64_t)count->context << 32 | count->callers;
	}
	sort_by_leading_key(rows, counts->count, sizeof(*rows));
	return rows;
}

static bool are_alike(const struct count *a, const struct count *b)
{
	return a->frame == b->frame && a->slice_start_ms == b->slice_start_ms &&
	       a->callers == b->callers && a->context == b->context;
}

void count_list_combine(struct count_list *counts, const struct profile *profile)
{
	autofree struct keyed_row *rows = order_counts(counts, profile);
	struct count_list combined = { 0 };

	vector_reserve(&combined, counts->count);
	for (size_t i = 0; i < counts->count; i++) {
		const struct count *count = count_at(counts, rows, i);

		if (combined.count && are_alike(vector_last(&combined), count)) {
			vector_last(&combined)->samples += count->samples;
			vector_last(&combined)->weight += count->weight;
		} else {
			combined.items[combined.count++] = *count;
		}
	}
	count_list_clear(counts);
	*counts = combined;
}
