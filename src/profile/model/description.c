#include "xperf/profile/model/description.h"

#include <inttypes.h>
#include <string.h>

#include "xperf/base/text.h"

enum {
	DOUBTED_PLACE_LIMIT = 32
};

void recording_clear(struct recording *recording)
{
	vector_clear(&recording->notes);
	vector_clear(&recording->doubts);
	vector_clear(&recording->metrics);
}

void description_clear(struct description *description)
{
	vector_for_each(recording, &description->recordings)
		recording_clear(recording);
	vector_for_each(run, &description->runs)
		vector_clear(&run->tallies);
	vector_clear(&description->runs);
	vector_clear(&description->recordings);
	vector_clear(&description->events);
	string_pool_clear(&description->strings);
	description->format_version = 0;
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
	       a->exclude_kernel == b->exclude_kernel && a->exclude_user == b->exclude_user &&
	       a->counter_group == b->counter_group;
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

static void keep_metric(struct description *description, struct metric *metric)
{
	keep(description, &metric->definition.name);
	keep(description, &metric->definition.set);
	keep(description, &metric->definition.unit);
	keep(description, &metric->definition.description);
	keep(description, &metric->definition.advice);
	keep(description, &metric->definition.formula);
	metric->formula = NULL;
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
	keep(description, &copy->source);
	keep(description, &copy->sampler);
	keep(description, &copy->job);
	memset(&copy->notes, 0, sizeof(copy->notes));
	vector_for_each(note, &recording->notes)
		keep(description, &vector_push(&copy->notes, *note)->text);
	memset(&copy->metrics, 0, sizeof(copy->metrics));
	vector_for_each(metric, &recording->metrics)
		keep_metric(description, vector_push(&copy->metrics, *metric));
	memset(&copy->doubts, 0, sizeof(copy->doubts));
	vector_for_each(count, &recording->doubts)
		description_count_doubt(description, description->recordings.count - 1, *count);
	return description->recordings.count - 1;
}

const char *description_sampler(const struct description *description)
{
	const char *found = "";

	vector_for_each(recording, &description->recordings) {
		const char *sampler = *recording->sampler ? recording->sampler : "perf";

		if (*found && strcmp(found, sampler) != 0)
			return "mixed";
		found = sampler;
	}
	return found;
}

uint32_t description_add_note(struct description *description, uint32_t recording, const char *text)
{
	struct recording *owner = &description->recordings.items[recording];
	struct note note = { .kind = NOTE_REMARK, .text = text, .count = 1 };

	if (text_starts_with(text, DAMAGED_SOURCE))
		note.kind = NOTE_DAMAGE;
	else if (strstr(text, UNREAD_FILE))
		note.kind = NOTE_UNREAD_FILE;
	keep(description, &vector_push(&owner->notes, note)->text);
	return owner->notes.count - 1;
}

void recording_list_repeats(const struct recording *recording, struct string_list *lines)
{
	vector_for_each(note, &recording->notes)
		if (note->count > 1)
			string_list_add(lines, "%" PRIu64 " more like this: %s", note->count - 1,
					note->text);
}

static struct doubt_count *find_doubt(const struct recording *recording, struct doubt_count key)
{
	vector_for_each(known, &recording->doubts)
		if (known->doubt == key.doubt && strcmp(known->place, key.place) == 0)
			return known;
	return NULL;
}

void description_count_doubt(struct description *description, uint32_t recording,
			     struct doubt_count count)
{
	struct recording *owner = &description->recordings.items[recording];
	struct doubt_count *known = find_doubt(owner, count);

	if (!known && owner->doubts.count >= DOUBTED_PLACE_LIMIT) {
		count.place = "";
		known = find_doubt(owner, count);
	}
	if (known)
		known->samples += count.samples;
	else
		keep(description, &vector_push(&owner->doubts, count)->place);
}

uint32_t description_add_run(struct description *description, const struct run *run)
{
	struct run *copy = vector_push(&description->runs, *run);

	copy->tallies.items =
		xmemdup(copy->tallies.items, copy->tallies.count * sizeof(struct tally));
	copy->tallies.capacity = copy->tallies.count;
	return description->runs.count - 1;
}

void description_append(struct description *to, const struct description *from,
			struct index_list *events)
{
	size_t first_recording = to->recordings.count;

	to->format_version = MAX(to->format_version, from->format_version);
	vector_for_each(event, &from->events)
		vector_push(events, description_add_event(to, event));
	vector_for_each(recording, &from->recordings)
		description_add_recording(to, recording);
	vector_for_each(run, &from->runs) {
		description_add_run(to, run);

		struct run *copy = vector_last(&to->runs);

		copy->recording += first_recording;
		vector_for_each(tally, &copy->tallies)
			if (tally->event < events->count)
				tally->event = events->items[tally->event];
	}
}

uint64_t slice_length_ms(uint64_t duration_ns)
{
	uint64_t length = 1;

	while (duration_ns / NS_PER_MS >= length * SLICE_LIMIT)
		length *= 2;
	return length;
}
