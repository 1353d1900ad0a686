#include "side.h"

#include "xperf/base/id_map.h"

void diff_side_clear(struct diff_side *side)
{
	free(side->repeats);
	free(side->elapsed_ns);
}

/* A run with no sample counts if it had the event: it cost nothing. */
void diff_side_number_repeats(struct diff_side *side, const bool *events)
{
	const struct query *query = side->query;
	const struct description *description = &query->profile->description;
	autofree bool *is_sampled = xcalloc(description->runs.count, sizeof(bool));
	autofree uint32_t *runs_so_far = xcalloc(description->recordings.count, sizeof(uint32_t));
	scoped(id_map) of_jobs = { 0 };

	side->repeats = xcalloc(description->runs.count, sizeof(uint32_t));
	side->elapsed_ns = xcalloc(description->runs.count, sizeof(uint64_t));
	vector_for_each(pick, &side->picks->counts)
		is_sampled[pick->context->run] |= events[pick->context->event];
	for (size_t i = 0; i < description->runs.count; i++) {
		const struct run *run = &description->runs.items[i];
		const char *job = description->recordings.items[run->recording].job;

		vector_for_each(tally, &run->tallies)
			is_sampled[i] |= events[tally->event];
		if (!is_sampled[i])
			continue;

		uint64_t key = *job ? hash_mix(hash_text(job), runs_so_far[run->recording]++) : i;
		struct id_entry *repeat = id_map_put(&of_jobs, key);

		if (!repeat->number)
			repeat->number = ++side->repeat_count;
		side->repeats[i] = repeat->number - 1;
		side->elapsed_ns[side->repeats[i]] =
			MAX(side->elapsed_ns[side->repeats[i]], run->duration_ns);
	}
}
