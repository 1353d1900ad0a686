#include "task_times.h"

#include "xperf/profile/model/tasks.h"

static uint32_t find_task(struct task_times *times, struct profile *profile,
			  const struct task *task)
{
	const struct id_entry *known = id_map_find(&times->tasks, task->identity);

	if (known)
		return (uint32_t)known->number;

	struct task_info info = { .recording = profile->description.recordings.count - 1,
				  .pid = task->process->pid,
				  .tid = task->tid,
				  .parent_pid = task->process->parent_pid ?: NO_INDEX,
				  .name = task->name,
				  .command = task_command(task),
				  .fork_number = task->process->fork_number };
	uint32_t index = profile_task(profile, &info);

	id_map_put(&times->tasks, task->identity)->number = index;
	return index;
}

static bool are_alike(const struct task_time *a, const struct task_time *b)
{
	return a->start_ns == b->start_ns && a->length_ns == b->length_ns && a->event == b->event &&
	       a->labels == b->labels;
}

static uint32_t find_row(struct task_times *times, struct task_time row)
{
	uint64_t key = hash_mix(hash_mix(0, row.start_ns), row.length_ns);

	key = hash_mix(hash_mix(key, row.task), (uint64_t)row.event << 32 | row.labels);

	struct id_entry *entry = id_map_put(&times->steps, key);

	if (!entry->number) {
		row.samples = row.weight = 0;
		vector_push(&times->rows, row);
		entry->number = times->rows.count;
	}
	return (uint32_t)entry->number - 1;
}

void task_times_add(struct task_times *times, struct profile *profile, const struct task *task,
		    struct task_time row)
{
	task_time_round(&row, task_step_ns(vector_last(&profile->description.runs)->duration_ns));
	if (times->last_identity != task->identity || !times->rows.count ||
	    !are_alike(&times->rows.items[times->last_row], &row)) {
		row.task = find_task(times, profile, task);
		times->last_row = find_row(times, row);
		times->last_identity = task->identity;
	}
	times->rows.items[times->last_row].samples += row.samples;
	times->rows.items[times->last_row].weight += row.weight;
}

void task_times_clear(struct task_times *times)
{
	vector_clear(&times->rows);
	id_map_clear(&times->tasks);
	id_map_clear(&times->steps);
}
