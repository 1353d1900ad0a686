#include "xperf/profile/model/tasks.h"

#include "xperf/base/id_map.h"

static bool same_task(const struct task_info *a, const struct task_info *b)
{
	return a->recording == b->recording && a->pid == b->pid && a->tid == b->tid &&
	       a->parent_pid == b->parent_pid && a->name == b->name && a->command == b->command;
}

uint32_t profile_task(struct profile *profile, const struct task_info *task)
{
	struct task_info key = *task;

	key.name = string_pool_keep(&profile->strings, key.name ?: "");
	key.command = string_pool_keep(&profile->strings, key.command ?: "");

	uint64_t hash = hash_mix((uintptr_t)key.command, (uint64_t)key.recording << 32 | key.tid);

	hash_index_for_each(row, &profile->task_index, hash)
		if (same_task(&profile->tasks.items[row], &key))
			return row;
	hash_index_add(&profile->task_index, hash, profile->tasks.count);
	vector_push(&profile->tasks, key);
	return profile->tasks.count - 1;
}

uint8_t task_step_log2(uint64_t duration_ns)
{
	uint8_t log2 = 0;

	while (duration_ns / NS_PER_US >> log2 >= TASK_STEP_LIMIT)
		log2++;
	return log2;
}

static int compare_times(const void *left, const void *right)
{
	const struct task_time *a = left;
	const struct task_time *b = right;

	return COMPARE(a->task, b->task)	       ?: COMPARE(a->run, b->run)
	       ?: COMPARE(a->start_us, b->start_us) ?: COMPARE(a->labels, b->labels);
}

/* `steps` has the logarithm of each run's. */
static void add_up(struct profile *profile, const uint8_t *steps)
{
	struct task_time *rows = profile->task_times.items;
	size_t kept = 0;

	vector_for_each(row, &profile->task_times) {
		row->step_log2 = steps[row->run];
		row->start_us = row->start_us >> row->step_log2 << row->step_log2;
	}
	vector_sort(&profile->task_times, compare_times);
	vector_for_each(row, &profile->task_times) {
		if (kept && compare_times(&rows[kept - 1], row) == 0)
			rows[kept - 1].time_ns += row->time_ns;
		else
			rows[kept++] = *row;
	}
	profile->task_times.count = kept;
}

/* False if every run is one step already. */
static bool lengthen_steps(const struct description *description, uint8_t *steps)
{
	bool has_changed = false;

	for (size_t run = 0; run < description->runs.count; run++) {
		bool is_divided =
			description->runs.items[run].duration_ns / NS_PER_US >> steps[run];

		steps[run] += is_divided;
		has_changed |= is_divided;
	}
	return has_changed;
}

static int compare_most_first(const void *left, const void *right)
{
	const struct id_entry *a = left;
	const struct id_entry *b = right;

	return COMPARE(b->number, a->number) ?: COMPARE(a->key, b->key);
}

/* Keeps the tasks that took most time, for as long as their rows fit in `room`. */
static void fuse_least_tasks(struct profile *profile, size_t room)
{
	autofree uint32_t *rows = xcalloc(profile->tasks.count, sizeof(*rows));
	autofree bool *is_kept = xcalloc(profile->tasks.count, sizeof(*is_kept));
	scoped(id_map) totals = { 0 };

	vector_for_each(row, &profile->task_times) {
		id_map_put(&totals, row->task)->number += row->time_ns;
		rows[row->task]++;
	}
	vector_sort(&totals.entries, compare_most_first);
	id_map_for_each(total, &totals) {
		if (rows[total->key] > room)
			break;
		room -= rows[total->key];
		is_kept[total->key] = true;
	}
	vector_for_each(row, &profile->task_times) {
		struct task_info others = { .recording = profile->tasks.items[row->task].recording,
					    .pid = NO_INDEX,
					    .tid = NO_INDEX,
					    .parent_pid = NO_INDEX };

		if (!is_kept[row->task])
			row->task = profile_task(profile, &others);
	}
}

void task_times_combine(struct profile *profile, size_t budget)
{
	const struct description *description = &profile->description;

	if (!profile->task_times.count)
		return;

	autofree uint8_t *steps = xmalloc(description->runs.count);

	for (size_t run = 0; run < description->runs.count; run++)
		steps[run] = task_step_log2(description->runs.items[run].duration_ns);
	vector_for_each(row, &profile->task_times)
		steps[row->run] = MAX(steps[row->run], row->step_log2);
	do
		add_up(profile, steps);
	while (profile->task_times.count > budget && lengthen_steps(description, steps));
	if (profile->task_times.count <= budget)
		return;
	fuse_least_tasks(profile, budget / 2);
	add_up(profile, steps);
}
