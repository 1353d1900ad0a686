#include "xperf/analyze/query/processes.h"

#include "event_filter.h"
#include "tasks.h"
#include "xperf/analyze/query/time_filter.h"
#include "xperf/base/id_map.h"

/* The threads of one process while it had one command line. */
struct stage {
	const struct task_info *task; /* the one that names it */
	uint32_t recording; /* as from tasks_recording_number() */
	uint32_t run; /* in which it began */
	uint64_t start_ns;
	uint32_t number; /* in the order found */
};

struct finder {
	const struct query *query;
	VECTOR(struct stage) stages;
	struct hash_index index;
	struct id_map commands; /* has a command_key() for every task */
};

static void finder_clear(struct finder *finder)
{
	vector_clear(&finder->stages);
	hash_index_clear(&finder->index);
	id_map_clear(&finder->commands);
}

static uint64_t command_key(uint32_t recording, uint32_t pid, const char *command)
{
	return hash_mix(hash_mix(0, (uintptr_t)command), (uint64_t)recording << 32 | pid);
}

static struct stage *find_stage(struct finder *finder, const struct task_time *row)
{
	const struct task_info *task = &finder->query->profile->tasks.items[row->task];
	struct stage stage = { .task = task,
			       .recording = tasks_recording_number(finder->query->tasks, row->run),
			       .run = row->run,
			       .start_ns = row->start_ns,
			       .number = finder->stages.count };
	uint64_t hash = command_key(stage.recording, task->pid, task->command);

	hash_index_for_each(number, &finder->index, hash) {
		struct stage *known = &finder->stages.items[number];

		if (number < finder->stages.count && known->recording == stage.recording &&
		    known->task->pid == task->pid && known->task->command == task->command &&
		    known->task->parent_pid == task->parent_pid &&
		    known->task->fork_number == task->fork_number)
			return known;
	}
	hash_index_add(&finder->index, hash, stage.number);
	return vector_push(&finder->stages, stage);
}

static void find_stages(struct finder *finder, uint32_t *stage_of_task)
{
	const struct profile *profile = finder->query->profile;

	vector_for_each(task, &profile->tasks)
		id_map_put(&finder->commands,
			   command_key(task->recording, task->pid, task->command));
	for (size_t i = 0; i < profile->tasks.count; i++)
		stage_of_task[i] = NO_INDEX;
	vector_for_each(row, &profile->task_times) {
		const struct task_info *task = &profile->tasks.items[row->task];
		struct stage *stage = find_stage(finder, row);

		stage_of_task[row->task] = stage->number;
		if (row->run == stage->run)
			stage->start_ns = MIN(stage->start_ns, row->start_ns);
		/* The main thread's last name is the program's. */
		if (task->tid == task->pid && (stage->task->tid != task->pid || task > stage->task))
			stage->task = task;
	}
}

static int compare_stages(const void *left, const void *right)
{
	const struct stage *a = left;
	const struct stage *b = right;

	if (a->task->pid != b->task->pid)
		return COMPARE(a->task->pid, b->task->pid);
	if (a->recording != b->recording)
		return COMPARE(a->recording, b->recording);
	if (a->run != b->run)
		return COMPARE(a->run, b->run);
	return COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->task, b->task);
}

/* Whether `first` is a forked child, with its parent's command line, and `next` what it became. */
static bool precedes_exec(const struct finder *finder, const struct stage *first,
			  const struct stage *next)
{
	const struct task_info *task = first->task;

	return next->task->pid == task->pid && next->recording == first->recording &&
	       next->run == first->run && next->task->parent_pid == task->parent_pid &&
	       next->task->fork_number == task->fork_number && *task->command &&
	       id_map_find(&finder->commands,
			   command_key(task->recording, task->parent_pid, task->command));
}

static const char *title_of(const struct task_info *task)
{
	if (task->pid == NO_INDEX)
		return "[other processes]";
	return *task->command ? task->command : *task->name ? task->name : "[unnamed]";
}

/* A recording's number is kept only beside a pid that several recordings had. */
static void drop_needless_recordings(struct process_list *list)
{
	struct listed_process *all = list->processes.items;

	for (size_t first = 0, end = 0; first < list->processes.count; first = end) {
		while (end < list->processes.count && all[end].pid == all[first].pid)
			end++;
		if (all[first].recording == all[end - 1].recording)
			for (size_t i = first; i < end; i++)
				all[i].recording = 0;
	}
}

void process_list_find(const struct query *query, struct process_list *list)
{
	scoped(finder) finder = { .query = query };
	size_t task_count = query->profile->tasks.count;

	list->process_of_task = xcalloc(task_count, sizeof(uint32_t));
	find_stages(&finder, list->process_of_task);
	vector_sort(&finder.stages, compare_stages);

	autofree uint32_t *process_of_stage = xcalloc(finder.stages.count, sizeof(uint32_t));

	vector_for_each(stage, &finder.stages) {
		process_of_stage[stage->number] = list->processes.count;
		if (stage == vector_last(&finder.stages) ||
		    !precedes_exec(&finder, stage, stage + 1))
			vector_push(&list->processes,
				    (struct listed_process){ stage->task->pid, stage->recording,
							     title_of(stage->task) });
	}
	for (size_t i = 0; i < task_count; i++)
		if (list->process_of_task[i] != NO_INDEX)
			list->process_of_task[i] = process_of_stage[list->process_of_task[i]];
	drop_needless_recordings(list);
}

void process_list_clear(struct process_list *list)
{
	vector_clear(&list->processes);
	free(take(list->process_of_task));
}

const char *task_times_obstacle(const struct query *query)
{
	const struct profile *profile = query->profile;
	const struct selection *selection = query->selection;
	autofree bool *has_times = xcalloc(profile->description.runs.count, sizeof(bool));

	vector_for_each(row, &profile->task_times)
		has_times[row->run] = true;
	vector_for_each(count, &profile->counts)
		if (!has_times[profile->contexts.items[count->context].run])
			return "a session has no table of processes: it is OProfile's, of format "
			       "1, "
			       "or damaged";
	if (selection->typed_paths.count || selection->own_image_only ||
	    selection->wanted[DIMENSION_CPU].ids.count)
		return "the table of processes cannot be divided by program, library or CPU";
	if (query->options->view != VIEW_IMAGES || selection->focus.count)
		return "the table of processes has no functions";
	return NULL;
}

struct error *task_times_begin(const struct query *query, bool *event_is_selected)
{
	if (!query->summary->samples)
		return error_new("the profile has no samples");
	TRY(event_filter_apply(query, event_is_selected));
	return time_filter_check(query);
}

/* The part of an amount that lies before a time. Differences of these add up to the amount. */
static uint64_t amount_before(const struct task_time *row, uint64_t amount, uint64_t time_ms)
{
	uint64_t time_ns = time_ms == UINT64_MAX ? UINT64_MAX : time_ms * NS_PER_MS;

	if (time_ns <= row->start_ns)
		return 0;
	if (time_ns - row->start_ns >= row->length_ns)
		return amount;
	return (uint64_t)((double)amount * (double)(time_ns - row->start_ns) /
			  (double)row->length_ns);
}

struct task_time task_time_selected(const struct query *query, const struct task_time *row)
{
	const struct task_info *task = &query->profile->tasks.items[row->task];
	struct context context = { .thread_name = task->name,
				   .run = row->run,
				   .event = row->event,
				   .labels = row->labels,
				   .pid = task->pid,
				   .tid = task->tid,
				   .cpu = NO_INDEX };
	struct slice_range range = time_filter_slices(
		&query->selection->time, &query->profile->description.runs.items[row->run]);
	struct task_time part = *row;

	part.samples = amount_before(row, row->samples, range.to_ms) -
		       amount_before(row, row->samples, range.from_ms);
	part.weight = amount_before(row, row->weight, range.to_ms) -
		      amount_before(row, row->weight, range.from_ms);
	for (size_t i = 0; i < dimension_count; i++)
		if (!dimension_admits(&dimensions[i], query, &context))
			part.samples = part.weight = 0;
	return part;
}
