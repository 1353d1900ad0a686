#include "xperf/analyze/listing/task_spans.h"

#include "xperf/analyze/query/processes.h"
#include "xperf/analyze/query/time_filter.h"
#include "xperf/profile/model/waits.h"

/* Task times know nothing of CPUs, so that test is left out. */
static bool admits_task(const struct query *query, const struct context *context)
{
	for (size_t i = 0; i < dimension_count; i++)
		if (i != DIMENSION_CPU && !dimension_admits(&dimensions[i], query, context))
			return false;
	return true;
}

static struct slice_range selected_slices(const struct query *query, uint32_t run)
{
	return time_filter_slices(&query->selection->time,
				  &query->profile->description.runs.items[run]);
}

/* Such a pick repeats that of one type of core. */
static bool is_in_sum(const struct sample_index *index, const struct pick *pick)
{
	return index->columns && index->columns[pick->column].is_sum;
}

/* The tests that task times can take must choose the same counts as the whole selection did. */
static struct error *check_selection(const struct sample_index *index, const uint32_t *events)
{
	const struct query *query = index->query;
	const struct profile *profile = query->profile;
	autofree bool *is_admitted = xcalloc(profile->contexts.count, sizeof(*is_admitted));
	size_t admitted = 0;
	size_t picked = 0;

	for (size_t i = 0; i < profile->contexts.count; i++)
		is_admitted[i] = events[profile->contexts.items[i].event] &&
				 admits_task(query, &profile->contexts.items[i]);
	vector_for_each(count, &profile->counts) {
		struct slice_range slices =
			selected_slices(query, profile->contexts.items[count->context].run);

		admitted += is_admitted[count->context] &&
			    count->slice_start_ms >= slices.from_ms &&
			    count->slice_start_ms < slices.to_ms;
	}
	vector_for_each(pick, &index->picks.counts)
		picked += !is_in_sum(index, pick);
	if (admitted == picked)
		return NULL;
	return error_set_remedy(
		error_new("the times of threads are not kept by binary, function or CPU"),
		"select only by event, state, process, thread, rank or time");
}

static struct error *check_coverage(const struct sample_index *index)
{
	const struct profile *profile = index->query->profile;
	autofree bool *has_times = xcalloc(profile->description.runs.count, sizeof(*has_times));

	vector_for_each(row, &profile->task_times)
		has_times[row->run] = true;
	vector_for_each(pick, &index->picks.counts)
		if (!has_times[pick->context->run])
			return error_set_remedy(
				error_set_cause(
					error_new("a session lacks the times of its threads"),
					"OProfile or an earlier xperf wrote it, or it is "
					"damaged"),
				"record it again");
	return NULL;
}

static uint64_t ns_of_ms(uint64_t ms)
{
	return ms > UINT64_MAX / NS_PER_MS ? UINT64_MAX : ms * NS_PER_MS;
}

/* False if none of the row is in the selected time. */
static bool cut_to_selection(const struct query *query, struct task_time *row)
{
	uint64_t duration_ns = query->profile->description.runs.items[row->run].duration_ns;
	struct slice_range slices = selected_slices(query, row->run);

	row->start_ns = MIN(row->start_ns, (uint64_t)INT64_MAX);
	row->length_ns = MIN(MAX(row->length_ns, 1U), (uint64_t)INT64_MAX);
	/* The last step reaches beyond the run, but its samples do not. */
	if (row->weight != row->length_ns && row->start_ns < duration_ns)
		row->length_ns = MIN(row->length_ns, duration_ns - row->start_ns);

	const struct task_time whole = *row;
	uint64_t from_ns = MAX(whole.start_ns, ns_of_ms(slices.from_ms));
	uint64_t to_ns = MIN(span_end_ns(&whole), ns_of_ms(slices.to_ms));

	if (from_ns >= to_ns)
		return false;
	row->start_ns = from_ns;
	row->length_ns = to_ns - from_ns;
	row->samples = span_amount_before(&whole, whole.samples, to_ns) -
		       span_amount_before(&whole, whole.samples, from_ns);
	row->weight = span_amount_before(&whole, whole.weight, to_ns) -
		      span_amount_before(&whole, whole.weight, from_ns);
	return row->weight || row->samples;
}

static void add_rows(const struct query *query, const uint32_t *events, struct task_spans *spans)
{
	vector_for_each(stored, &query->profile->task_times) {
		const struct task_info *task = &query->profile->tasks.items[stored->task];
		struct task_time row = *stored;
		struct context context = { .thread_name = task->name,
					   .run = row.run,
					   .event = row.event,
					   .labels = row.labels,
					   .pid = task->pid,
					   .tid = task->tid,
					   .cpu = NO_INDEX };

		if (!events[row.event] || !admits_task(query, &context) ||
		    !cut_to_selection(query, &row))
			continue;
		row.event = events[row.event] - 1;
		vector_push(&spans->rows, row);
	}
}

static struct id_entry *total_of(struct id_map *totals, const struct profile *profile,
				 const struct task_time *row)
{
	const char *state = profile_label_value(profile, row->labels, LABEL_STATE);

	/* Equal labels are one string in the profile's pool. */
	return id_map_put(totals, hash_mix((uintptr_t)state, row->event));
}

/* Makes a track of each task that has rows. */
static void list_tasks(const struct query *query, const struct task_spans *spans,
		       struct tracks *tasks)
{
	const struct profile *profile = query->profile;
	scoped(id_map) totals = { 0 };
	scoped(process_list) processes = { 0 };
	autofree uint32_t *numbers = xcalloc(profile->tasks.count, sizeof(*numbers));

	process_list_find(query, &processes);
	vector_for_each(row, &spans->rows)
		total_of(&totals, profile, row)->number += row->weight;
	vector_for_each(row, &spans->rows) {
		uint32_t process = processes.process_of_task[row->task];
		uint64_t total = total_of(&totals, profile, row)->number;

		if (!numbers[row->task]) {
			vector_push(
				&tasks->list,
				(struct track){
					.task = &profile->tasks.items[row->task],
					.process = process,
					.command = processes.processes.items[process].command });
			numbers[row->task] = tasks->list.count;
		}
		if (total)
			tasks->list.items[numbers[row->task] - 1].importance +=
				(double)row->weight / (double)total;
	}
}

static int compare_processes(const struct track *a, const struct track *b)
{
	return COMPARE(a->process, b->process);
}

/* A process's main thread comes before its others. */
static int compare_threads(const struct track *a, const struct track *b)
{
	bool a_is_main = a->task->tid == a->task->pid;
	bool b_is_main = b->task->tid == b->task->pid;

	return compare_processes(a, b) ?: COMPARE(b_is_main, a_is_main) ?: COMPARE(a->task->tid, b->task->tid);
}

/* A thread's latest task comes first, since until then it may have had its parent's name. */
static int compare_tasks(const void *left, const void *right)
{
	const struct track *a = left;
	const struct track *b = right;

	return compare_threads(a, b) ?: COMPARE(b->task, a->task);
}

static int compare_importance(const void *left, const void *right)
{
	const struct track *a = left;
	const struct track *b = right;

	return COMPARE(b->importance, a->importance) ?: compare_tasks(a, b);
}

/* Joins the sorted tasks that compare as equal. The first of them leads the track. */
static void group_tasks(const struct profile *profile, const struct tracks *tasks,
			int (*compare)(const struct track *, const struct track *),
			struct tracks *tracks)
{
	const struct task_info *stored = profile->tasks.items;
	autofree uint32_t *leaders = xcalloc(profile->tasks.count, sizeof(*leaders));

	vector_for_each(task, &tasks->list) {
		if (tracks->list.count && compare(vector_last(&tracks->list), task) == 0)
			vector_last(&tracks->list)->importance += task->importance;
		else
			vector_push(&tracks->list, *task);
		leaders[task->task - stored] = vector_last(&tracks->list)->task - stored;
	}
	vector_sort(&tracks->list, compare_importance);
	tracks->of_task = xcalloc(profile->tasks.count, sizeof(*tracks->of_task));
	for (size_t i = 0; i < tracks->list.count; i++)
		tracks->of_task[tracks->list.items[i].task - stored] = i;
	vector_for_each(task, &tasks->list)
		tracks->of_task[task->task - stored] =
			tracks->of_task[leaders[task->task - stored]];
}

static void tracks_clear(struct tracks *tracks)
{
	vector_clear(&tracks->list);
	free(take(tracks->of_task));
}

struct error *task_spans_select(const struct sample_index *index, struct task_spans *spans)
{
	const struct profile *profile = index->query->profile;
	/* For each of the profile's events, its number in the index plus one. */
	autofree uint32_t *events = xcalloc(profile->description.events.count, sizeof(*events));
	scoped(tracks) tasks = { 0 };

	*spans = (struct task_spans){ 0 };
	vector_for_each(pick, &index->picks.counts)
		if (!is_in_sum(index, pick))
			events[pick->context->event] = pick->column + 1;
	TRY(check_coverage(index));
	TRY(check_selection(index, events));
	add_rows(index->query, events, spans);
	if (!spans->rows.count)
		return error_set_remedy(error_new("no times were kept of the selected threads"),
					"select more of the profile");
	time_rows_fit_long_rows(profile, &spans->rows);
	list_tasks(index->query, spans, &tasks);
	vector_sort(&tasks.list, compare_tasks);
	group_tasks(profile, &tasks, compare_threads, &spans->threads);
	group_tasks(profile, &tasks, compare_processes, &spans->processes);
	return NULL;
}

void task_spans_clear(struct task_spans *spans)
{
	time_rows_clear(&spans->rows);
	tracks_clear(&spans->threads);
	tracks_clear(&spans->processes);
}
