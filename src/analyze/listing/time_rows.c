#include "xperf/analyze/listing/time_rows.h"

#include "xperf/profile/model/tasks.h"

void time_rows_clear(struct time_rows *spans)
{
	vector_clear(spans);
}

uint64_t span_amount_before(const struct task_time *row, uint64_t amount, uint64_t time_ns)
{
	if (time_ns <= row->start_ns)
		return 0;
	if (time_ns >= span_end_ns(row))
		return amount;
	if (amount == row->length_ns)
		return time_ns - row->start_ns;

	double part = (double)amount * (double)(time_ns - row->start_ns) / (double)row->length_ns;

	return part < (double)amount ? (uint64_t)part : amount;
}

/* The parts of a row's time that no exact row covers, starting from the first that could. */
static void find_gaps(const struct task_time *row, const struct time_rows *exact, size_t first,
		      struct time_rows *gaps)
{
	struct task_time gap = *row;

	for (size_t i = first; gap.start_ns < span_end_ns(row); i++) {
		bool is_last = i >= exact->count || exact->items[i].start_ns >= span_end_ns(row);
		uint64_t end_ns = is_last ? span_end_ns(row) : exact->items[i].start_ns;

		if (end_ns > gap.start_ns) {
			gap.length_ns = end_ns - gap.start_ns;
			vector_push(gaps, gap);
		}
		gap.start_ns = is_last ? end_ns : MAX(gap.start_ns, span_end_ns(&exact->items[i]));
	}
}

/* Shares the row out among the gaps, by their lengths. With none, it stays whole. */
static void fill_gaps(const struct task_time *row, const struct time_rows *gaps,
		      struct time_rows *fitted)
{
	struct task_time packed = { 0 };
	uint64_t at_ns = 0;

	if (!gaps->count)
		vector_push(fitted, *row);
	vector_for_each(gap, gaps)
		packed.length_ns += gap->length_ns;
	vector_for_each(gap, gaps) {
		struct task_time piece = *gap;
		uint64_t to_ns = at_ns + gap->length_ns;

		piece.samples = span_amount_before(&packed, row->samples, to_ns) -
				span_amount_before(&packed, row->samples, at_ns);
		piece.weight = span_amount_before(&packed, row->weight, to_ns) -
			       span_amount_before(&packed, row->weight, at_ns);
		if (piece.weight || piece.samples)
			vector_push(fitted, piece);
		at_ns = to_ns;
	}
}

/* Of one task, run and event, in order of time. */
static void fit_series(const struct profile *profile, const struct task_time *rows, size_t count,
		       struct time_rows *fitted)
{
	uint64_t step_ns = task_step_ns(profile->description.runs.items[rows->run].duration_ns);
	/* Only the states of a single thread exclude each other. */
	bool is_exclusive =
		rows->labels != NO_LABELS && profile->tasks.items[rows->task].pid != NO_INDEX;
	scoped(time_rows) exact = { 0 };
	size_t first = 0;

	for (const struct task_time *row = rows; row < rows + count; row++)
		if (is_exclusive && row->weight == row->length_ns)
			vector_push(&exact, *row);
	for (const struct task_time *row = rows; row < rows + count; row++) {
		scoped(time_rows) gaps = { 0 };

		while (first < exact.count && span_end_ns(&exact.items[first]) <= row->start_ns)
			first++;
		if (row->weight != row->length_ns && row->length_ns > step_ns)
			find_gaps(row, &exact, first, &gaps);
		fill_gaps(row, &gaps, fitted);
	}
}

static int compare_series(const struct task_time *a, const struct task_time *b)
{
	return COMPARE(a->task, b->task) ?: COMPARE(a->run, b->run) ?: COMPARE(a->event, b->event);
}

static int compare_starts(const void *left, const void *right)
{
	const struct task_time *a = left;
	const struct task_time *b = right;

	return compare_series(a, b) ?: COMPARE(a->start_ns, b->start_ns);
}

void time_rows_fit_long_rows(const struct profile *profile, struct time_rows *spans)
{
	struct time_rows fitted = { 0 };

	vector_sort(spans, compare_starts);
	for (size_t first = 0, end; first < spans->count; first = end) {
		const struct task_time *rows = &spans->items[first];

		for (end = first + 1;
		     end < spans->count && !compare_series(rows, &spans->items[end]);)
			end++;
		fit_series(profile, rows, end - first, &fitted);
	}
	time_rows_clear(spans);
	*spans = fitted;
}
