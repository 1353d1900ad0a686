#include "tasks.h"

#include <string.h>

#include "xperf/base/id_map.h"

/* More than the time between the end of one rotated session and the start of the next. */
#define LONGEST_ROTATION_NS (5 * NS_PER_SECOND)

struct tasks {
	const struct profile *profile;
	uint32_t *first_recordings; /* for each recording, the one that it continues; else itself */
	struct id_map shared_ids; /* the pids and tids that stand for more than one task */
};

/* Whether both watched one target, the second from when the first ended, as with --rotate. */
static bool continues(const struct recording *first, uint64_t length_ns,
		      const struct recording *second)
{
	return !first->launched && !second->launched && !*first->source && !*second->source &&
	       strcmp(first->hostname, second->hostname) == 0 &&
	       strcmp(first->command, second->command) == 0 &&
	       recording_rank(first) == recording_rank(second) &&
	       second->start_unix_ns > first->start_unix_ns + length_ns / 2 &&
	       second->start_unix_ns < first->start_unix_ns + length_ns + LONGEST_ROTATION_NS;
}

/* Sessions may be read in any order, so the recordings are first sorted by their start. */
static void link_recordings(struct tasks *tasks)
{
	const struct description *description = &tasks->profile->description;
	const struct recording *recordings = description->recordings.items;
	size_t count = description->recordings.count;
	autofree uint64_t *lengths_ns = xcalloc(count, sizeof(*lengths_ns));
	VECTOR(struct id_entry) by_start = { 0 };

	tasks->first_recordings = xcalloc(count, sizeof(*tasks->first_recordings));
	vector_for_each(run, &description->runs)
		lengths_ns[run->recording] += run->duration_ns;
	for (size_t i = 0; i < count; i++)
		vector_push(&by_start,
			    (struct id_entry){ .key = recordings[i].start_unix_ns, .number = i });
	vector_sort(&by_start, id_entry_compare_keys);
	for (size_t i = 0; i < count; i++) {
		uint32_t next = by_start.items[i].number;
		uint32_t last = by_start.items[i ? i - 1 : 0].number;
		bool is_linked =
			i && continues(&recordings[last], lengths_ns[last], &recordings[next]);

		tasks->first_recordings[next] = is_linked ? tasks->first_recordings[last] : next;
	}
	vector_clear(&by_start);
}

uint32_t tasks_recording_number(const struct tasks *tasks, uint32_t run)
{
	return tasks->first_recordings[tasks->profile->description.runs.items[run].recording] + 1;
}

static void see_id(struct tasks *tasks, struct id_map *first_seen, uint32_t id, uint32_t recording)
{
	if (id == NO_INDEX)
		return;

	struct id_entry *seen = id_map_put(first_seen, id);

	if (!seen->number)
		seen->number = recording;
	else if (seen->number != recording)
		id_map_put(&tasks->shared_ids, id);
}

struct tasks *tasks_new(const struct profile *profile)
{
	struct tasks *tasks = xcalloc(1, sizeof(*tasks));
	scoped(id_map) first_seen = { 0 };

	tasks->profile = profile;
	link_recordings(tasks);
	vector_for_each(context, &tasks->profile->contexts) {
		see_id(tasks, &first_seen, context->pid,
		       tasks_recording_number(tasks, context->run));
		see_id(tasks, &first_seen, context->tid,
		       tasks_recording_number(tasks, context->run));
	}
	return tasks;
}

void tasks_free(struct tasks *tasks)
{
	if (!tasks)
		return;
	free(tasks->first_recordings);
	id_map_clear(&tasks->shared_ids);
	free(tasks);
}

uint32_t tasks_recording(const struct tasks *tasks, const struct context *context, uint32_t id)
{
	return id_map_find(&tasks->shared_ids, id) ? tasks_recording_number(tasks, context->run)
						   : 0;
}
