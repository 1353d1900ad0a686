#include "xperf/profile/model/tasks.h"

#include "xperf/base/id_map.h"

static bool same_task(const struct task_info *a, const struct task_info *b)
{
	return a->recording == b->recording && a->pid == b->pid && a->tid == b->tid &&
	       a->parent_pid == b->parent_pid && a->fork_number == b->fork_number &&
	       a->name == b->name && a->command == b->command;
}

uint32_t profile_task(struct profile *profile, const struct task_info *task)
{
	struct task_info key = *task;

	key.name = string_pool_keep(&profile->strings, key.name ?: "");
	key.command = string_pool_keep(&profile->strings, key.command ?: "");

	uint64_t hash = hash_mix((uintptr_t)key.command,
				 (uint64_t)(key.recording + key.fork_number) << 32 | key.tid);

	hash_index_for_each(row, &profile->task_index, hash)
		if (same_task(&profile->tasks.items[row], &key))
			return row;
	hash_index_add(&profile->task_index, hash, profile->tasks.count);
	vector_push(&profile->tasks, key);
	return profile->tasks.count - 1;
}

static int compare_series(const struct task_time *a, const struct task_time *b)
{
	return COMPARE(a->task, b->task) ?: COMPARE(a->run, b->run) ?: COMPARE(a->event, b->event) ?: COMPARE(a->labels, b->labels);
}

static int compare_times(const void *left, const void *right)
{
	const struct task_time *a = left;
	const struct task_time *b = right;

	return compare_series(a, b) ?: COMPARE(a->start_ns, b->start_ns) ?: COMPARE(a->length_ns, b->length_ns);
}

/* A long wait is recorded a piece at a time, each with as much weight as it has length. */
static bool continues(const struct task_time *row, const struct task_time *next)
{
	return compare_series(row, next) == 0 && row->start_ns + row->length_ns == next->start_ns &&
	       row->weight == row->length_ns && next->weight == next->length_ns;
}

static void sort_unless_sorted(struct task_time *rows, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		if (compare_times(&rows[i - 1], &rows[i]) > 0) {
			qsort(rows, count, sizeof(*rows), compare_times);
			return;
		}
	}
}

/* Each task's rows nearly always come in order, so it is enough to deal them out by task. */
static void sort_times(struct profile *profile)
{
	size_t count = profile->task_times.count;
	autofree struct task_time *rows = xmemdup(profile->task_times.items, count * sizeof(*rows));
	autofree size_t *next = xcalloc(profile->tasks.count + 1, sizeof(*next));

	for (size_t i = 0; i < count; i++)
		next[rows[i].task + 1]++;
	for (size_t task = 0; task < profile->tasks.count; task++)
		next[task + 1] += next[task];
	for (size_t i = 0; i < count; i++)
		profile->task_times.items[next[rows[i].task]++] = rows[i];
	for (size_t task = 0, first = 0; task < profile->tasks.count; first = next[task++])
		sort_unless_sorted(profile->task_times.items + first, next[task] - first);
}

/* `steps_ns` has one for each run. */
static void add_up(struct profile *profile, const uint64_t *steps_ns)
{
	struct task_time *last = profile->task_times.items;

	vector_for_each(row, &profile->task_times)
		task_time_round(row, steps_ns[row->run]);
	sort_times(profile);
	for (size_t i = 1; i < profile->task_times.count; i++) {
		const struct task_time *row = &profile->task_times.items[i];

		if (continues(last, row)) {
			last->length_ns += row->length_ns;
		} else if (compare_times(last, row) != 0) {
			*++last = *row;
			continue;
		}
		last->samples += row->samples;
		last->weight += row->weight;
	}
	profile->task_times.count = last + 1 - profile->task_times.items;
}

/* False if every run is one step already. */
static bool lengthen_steps(const struct description *description, uint64_t *steps_ns)
{
	bool has_changed = false;

	for (size_t run = 0; run < description->runs.count; run++) {
		bool is_divided =
			MIN(description->runs.items[run].duration_ns, INT64_MAX) >= steps_ns[run];

		steps_ns[run] <<= is_divided;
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

/* Keeps the tasks with most samples, for as long as their rows fit in `room`. */
static void fuse_least_tasks(struct profile *profile, size_t room)
{
	autofree uint32_t *rows = xcalloc(profile->tasks.count, sizeof(*rows));
	autofree bool *is_kept = xcalloc(profile->tasks.count, sizeof(*is_kept));
	scoped(id_map) totals = { 0 };

	vector_for_each(row, &profile->task_times) {
		id_map_put(&totals, row->task)->number += row->samples;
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

	autofree uint64_t *steps = xcalloc(description->runs.count, sizeof(*steps));

	for (size_t run = 0; run < description->runs.count; run++)
		steps[run] = task_step_ns(description->runs.items[run].duration_ns);
	do
		add_up(profile, steps);
	while (profile->task_times.count > budget && lengthen_steps(description, steps));
	if (profile->task_times.count <= budget)
		return;
	fuse_least_tasks(profile, budget / 2);
	add_up(profile, steps);
}
