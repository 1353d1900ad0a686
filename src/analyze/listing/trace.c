/* A row of task times whose weight equals its length is an interval as it happened. Any other says
 * only how much lay within a step. Those become windows, which take in whatever overlaps them. */
#include "xperf/analyze/listing/trace.h"

#include "xperf/profile/model/waits.h"

/* Linux gives out no id as high as this. */
#define FIRST_MADE_UP_ID 10000000U
/* A short row counts in the step where it starts, so the steps of a thread that stays in one state
 * do not add up to quite their length. */
#define FILLED_SHARE 0.95

static void choose_event(struct trace *trace)
{
	struct sample_index *index = &trace->index;

	trace->event = index->events.items;
	vector_for_each(event, &index->events)
		if (event->event->kind == EVENT_WALL_TIMER)
			trace->event = event;
	vector_keep_if(pick, &index->picks.counts,
		       &index->events.items[pick->column] == trace->event);
	if (index->events.count > 1)
		note_add(index->query->notes,
			 "exporting only %s; choose another event with event:NAME",
			 trace->event->label);
}

static uint32_t claim_id(struct id_map *taken, uint32_t id)
{
	uint32_t made_up = FIRST_MADE_UP_ID + taken->entries.count;

	if (id >= FIRST_MADE_UP_ID || id_map_put(taken, id)->number)
		id = made_up;
	id_map_put(taken, id)->number = 1;
	return id;
}

static void add_tasks(struct trace *trace)
{
	const struct task_info *stored = trace->index.query->profile->tasks.items;
	const struct task_spans *spans = &trace->spans;
	scoped(id_map) pids = { 0 };
	scoped(id_map) tids = { 0 };

	vector_for_each(track, &spans->processes.list)
		vector_push(&trace->processes,
			    (struct trace_task){ .track = track,
						 .id = claim_id(&pids, track->task->pid) });
	vector_for_each(track, &spans->threads.list)
		vector_push(&trace->threads,
			    (struct trace_task){
				    .track = track,
				    .id = claim_id(&tids, track->task->tid),
				    .process = spans->processes.of_task[track->task - stored] });
}

/* Puts the rows on one clock, and has `task` be their thread. */
static void place_rows(struct trace *trace)
{
	const struct description *description = &trace->index.query->profile->description;
	autofree uint64_t *ends_ns = xcalloc(description->recordings.count, sizeof(*ends_ns));
	autofree uint64_t *starts_ns = xcalloc(description->runs.count, sizeof(*starts_ns));
	uint64_t earliest_ns = UINT64_MAX;

	vector_for_each(recording, &description->recordings)
		if (recording->start_unix_ns)
			earliest_ns = MIN(earliest_ns, recording->start_unix_ns);
	for (size_t i = 0; i < description->recordings.count; i++)
		ends_ns[i] = MAX(description->recordings.items[i].start_unix_ns, earliest_ns) -
			     earliest_ns;
	for (size_t i = 0; i < description->runs.count; i++) {
		const struct run *run = &description->runs.items[i];

		starts_ns[i] = ends_ns[run->recording];
		ends_ns[run->recording] += run->duration_ns;
	}
	vector_for_each(row, &trace->spans.rows) {
		row->task = trace->spans.threads.of_task[row->task];
		row->start_ns += MIN(starts_ns[row->run], UINT64_MAX - span_end_ns(row));
	}
}

static int compare_rows(const void *left, const void *right)
{
	const struct task_time *a = left;
	const struct task_time *b = right;

	return COMPARE(a->task, b->task) ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->labels, b->labels);
}

/* Adds the part of a row that lies between two times, as belonging to a place. */
static void add_piece(struct time_rows *pieces, const struct task_time *row, uint64_t from_ns,
		      uint64_t to_ns, const struct task_time *place)
{
	struct task_time piece = *row;

	piece.start_ns = place ? place->start_ns : from_ns;
	piece.length_ns = place ? place->length_ns : to_ns - from_ns;
	piece.samples = span_amount_before(row, row->samples, to_ns) -
			span_amount_before(row, row->samples, from_ns);
	piece.weight = span_amount_before(row, row->weight, to_ns) -
		       span_amount_before(row, row->weight, from_ns);
	vector_push(pieces, piece);
}

/* Of one thread's sorted rows. Where two that seem exact overlap, the later is not believed. */
static void find_windows(const struct task_time *rows, size_t count, bool has_states,
			 struct time_rows *windows)
{
	uint64_t exact_until_ns = 0;

	for (const struct task_time *row = rows; row < rows + count; row++) {
		struct task_time *last = windows->count ? vector_last(windows) : NULL;

		if (has_states && row->weight == row->length_ns && row->start_ns >= exact_until_ns)
			exact_until_ns = span_end_ns(row);
		else if (last && row->start_ns < span_end_ns(last))
			last->length_ns = MAX(last->length_ns, span_end_ns(row) - last->start_ns);
		else
			vector_push(windows, *row);
	}
}

/* Afterwards, two pieces either have the same start and length or do not overlap. */
static void cut_at_windows(const struct task_time *rows, size_t count,
			   const struct time_rows *windows, struct time_rows *pieces)
{
	size_t first = 0;

	for (const struct task_time *row = rows; row < rows + count; row++) {
		while (first < windows->count &&
		       span_end_ns(&windows->items[first]) <= row->start_ns)
			first++;

		size_t next = first;

		for (uint64_t at_ns = row->start_ns, to_ns; at_ns < span_end_ns(row);
		     at_ns = to_ns) {
			const struct task_time *window =
				next < windows->count ? &windows->items[next] : NULL;
			bool is_inside = window && window->start_ns <= at_ns;

			to_ns = span_end_ns(row);
			if (window)
				to_ns = MIN(to_ns,
					    is_inside ? span_end_ns(window) : window->start_ns);
			add_piece(pieces, row, at_ns, to_ns, is_inside ? window : NULL);
			next += is_inside;
		}
	}
	vector_sort(pieces, compare_rows);
}

static void add_parts(struct trace *trace, const struct task_time *first,
		      const struct task_time *end)
{
	const struct profile *profile = trace->index.query->profile;

	for (const struct task_time *piece = first; piece < end; piece++) {
		if (piece == first || piece->labels != piece[-1].labels) {
			struct trace_part part = {
				.state = profile_label_value(profile, piece->labels, LABEL_STATE),
				.waits_on =
					profile_label_value(profile, piece->labels, LABEL_WAITS_ON),
				.woken_by =
					profile_label_value(profile, piece->labels, LABEL_WOKEN_BY),
			};

			vector_push(&trace->parts, part);
		}
		vector_last(&trace->parts)->samples += piece->samples;
		vector_last(&trace->parts)->weight += piece->weight;
	}
}

/* Joins the last interval to the one before, if that goes on with the same single part. An exact
 * interval is not joined to a window, which would blur its edge. */
static void join_last(struct trace *trace)
{
	struct trace_interval *last = vector_last(&trace->intervals);

	if (trace->intervals.count < 2)
		return;

	struct trace_interval *before = last - 1;
	const struct trace_part *part = vector_last(&trace->parts);
	struct trace_part *sum = &trace->parts.items[before->first_part];

	if (before->thread != last->thread || before->kind != last->kind ||
	    last->kind == INTERVAL_MIXED ||
	    before->start_ns + before->length_ns != last->start_ns || sum->state != part->state ||
	    sum->waits_on != part->waits_on || sum->woken_by != part->woken_by)
		return;
	before->length_ns += last->length_ns;
	sum->samples += part->samples;
	sum->weight += part->weight;
	trace->intervals.count--;
	trace->parts.count--;
}

static void add_intervals(struct trace *trace, const struct time_rows *pieces)
{
	const struct task_time *end = pieces->items + pieces->count;

	for (const struct task_time *first = pieces->items, *next; first < end; first = next) {
		struct trace_interval interval = { .thread = first->task,
						   .start_ns = first->start_ns,
						   .length_ns = first->length_ns,
						   .first_part = trace->parts.count };

		for (next = first + 1; next < end && next->start_ns == first->start_ns;)
			next++;
		add_parts(trace, first, next);
		interval.part_count = trace->parts.count - interval.first_part;
		if (interval.part_count > 1)
			interval.kind = INTERVAL_MIXED;
		else if (!vector_last(&trace->parts)->state)
			interval.kind = INTERVAL_SAMPLED;
		else if (vector_last(&trace->parts)->weight != interval.length_ns)
			interval.kind = INTERVAL_PARTLY;
		vector_push(&trace->intervals, interval);
		join_last(trace);
	}
}

static void add_thread(struct trace *trace, const struct task_time *rows, size_t count)
{
	bool has_states = trace->event->event->kind == EVENT_WALL_TIMER;
	scoped(time_rows) windows = { 0 };
	scoped(time_rows) pieces = { 0 };

	find_windows(rows, count, has_states, &windows);
	cut_at_windows(rows, count, &windows, &pieces);
	add_intervals(trace, &pieces);
}

struct error *query_trace(struct analysis *analysis, const struct selection *selection,
			  const struct query_options *options, struct trace *trace)
{
	*trace = (struct trace){ 0 };
	TRY(sample_index_open(analysis, selection, options, EVENTS_AS_TYPED, &trace->index));
	choose_event(trace);
	TRY(task_spans_select(&trace->index, &trace->spans));
	add_tasks(trace);
	place_rows(trace);
	vector_sort(&trace->spans.rows, compare_rows);

	const struct task_time *rows = trace->spans.rows.items;

	for (size_t first = 0, end; first < trace->spans.rows.count; first = end) {
		for (end = first + 1;
		     end < trace->spans.rows.count && rows[end].task == rows[first].task;)
			end++;
		add_thread(trace, &rows[first], end - first);
	}
	vector_for_each(interval, &trace->intervals) {
		double weight = (double)trace->parts.items[interval->first_part].weight;
		/* The track that stands for many threads may hold any amount. */
		bool is_one_thread =
			trace->threads.items[interval->thread].track->task->pid != NO_INDEX;

		if (interval->kind == INTERVAL_PARTLY && is_one_thread &&
		    weight >= FILLED_SHARE * (double)interval->length_ns)
			interval->kind = INTERVAL_FILLED;
	}
	return NULL;
}

void trace_clear(struct trace *trace)
{
	vector_clear(&trace->processes);
	vector_clear(&trace->threads);
	vector_clear(&trace->intervals);
	vector_clear(&trace->parts);
	task_spans_clear(&trace->spans);
	sample_index_clear(&trace->index);
}
