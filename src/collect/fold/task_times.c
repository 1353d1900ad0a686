#include "task_times.h"

static uint32_t add_task(struct profile *profile, const struct task *task)
{
	struct task_info info = { .recording = profile->description.recordings.count - 1,
				  .pid = task->process->pid,
				  .tid = task->tid,
				  .parent_pid = task->process->parent_pid ?: NO_INDEX,
				  .name = task->name,
				  .command = task_command(task),
				  .fork_number = task->process->fork_number };

	return profile_task(profile, &info);
}

static struct id_entry *step_of(struct task_times *times, const struct task_time *row)
{
	uint64_t key = hash_mix(hash_mix(0, row->start_ns), row->length_ns);

	key = hash_mix(hash_mix(key, row->task), (uint64_t)row->event << 32 | row->labels);
	return id_map_put(&times->steps, key);
}

/* A task nearly always moves on to a later step, which has no row yet. So a row is indexed only
 * when its task leaves it for another event or state, and may come back. */
void task_times_move(struct task_times *times, struct profile *profile, const struct sample *sample,
		     uint64_t start_ns, uint64_t length_ns)
{
	struct id_entry *latest = id_map_put(&times->tasks, sample->task->identity);
	const struct task_time *previous =
		latest->number ? &times->rows.items[latest->number - 1] : NULL;
	struct task_time row = { .task = previous ? previous->task
						  : add_task(profile, sample->task),
				 .event = sample->event,
				 .labels = sample->labels,
				 .start_ns = start_ns,
				 .length_ns = length_ns };

	if (!previous || !task_time_takes(previous, sample, start_ns, length_ns)) {
		uint64_t known = 0;

		if (previous && start_ns <= previous->start_ns) {
			step_of(times, previous)->number = latest->number;
			known = step_of(times, &row)->number;
		}
		if (!known)
			vector_push(&times->rows, row);
		latest->number = known ?: times->rows.count;
	}
	times->last_row = (uint32_t)latest->number - 1;
	times->last_identity = sample->task->identity;
}

void task_times_clear(struct task_times *times)
{
	vector_clear(&times->rows);
	id_map_clear(&times->tasks);
	id_map_clear(&times->steps);
}
