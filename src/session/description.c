#include "xperf/session/description.h"

#include <string.h>

void description_clear(struct description *description)
{
	vector_for_each(run, &description->runs)
		vector_clear(&run->tallies);
	vector_clear(&description->runs);
	vector_clear(&description->recordings);
	vector_clear(&description->events);
	string_pool_clear(&description->strings);
}

static void keep(struct description *description, const char **text)
{
	*text = string_pool_keep(&description->strings, *text ? *text : "");
}

static bool same_event(const struct profile_event *a, const struct profile_event *b)
{
	return a->name == b->name && a->pmu == b->pmu && a->type == b->type &&
	       a->config == b->config && a->config1 == b->config1 && a->config2 == b->config2 &&
	       a->period == b->period && a->frequency == b->frequency && a->precise == b->precise &&
	       a->exclude_kernel == b->exclude_kernel && a->exclude_user == b->exclude_user;
}

uint32_t description_add_event(struct description *description, const struct profile_event *event)
{
	struct profile_event copy = *event;

	keep(description, &copy.requested);
	keep(description, &copy.name);
	keep(description, &copy.description);
	keep(description, &copy.mask_name);
	keep(description, &copy.mask_description);
	keep(description, &copy.pmu);
	for (size_t i = 0; i < description->events.count; i++)
		if (same_event(&description->events.items[i], &copy))
			return i;
	vector_push(&description->events, copy);
	return description->events.count - 1;
}

uint32_t description_add_recording(struct description *description,
				   const struct recording *recording)
{
	struct recording *copy = vector_push(&description->recordings, *recording);

	keep(description, &copy->command);
	keep(description, &copy->hostname);
	keep(description, &copy->kernel_release);
	keep(description, &copy->machine);
	keep(description, &copy->cpu_name);
	keep(description, &copy->notes);
	keep(description, &copy->source);
	keep(description, &copy->job);
	return description->recordings.count - 1;
}

uint32_t description_add_run(struct description *description, const struct run *run)
{
	struct run *copy = vector_push(&description->runs, *run);

	copy->tallies.items =
		xmemdup(copy->tallies.items, copy->tallies.count * sizeof(struct tally));
	copy->tallies.capacity = copy->tallies.count;
	return description->runs.count - 1;
}

uint64_t slice_length_ms(uint64_t duration_ns)
{
	uint64_t length = 1;

	while (duration_ns / NS_PER_MS >= length * SLICE_LIMIT)
		length *= 2;
	return length;
}
