#include "xperf/analyze/trust/summary.h"

#include <string.h>

#include "coverage.h"
#include "xperf/analyze/names/spins.h"
#include "xperf/analyze/trust/event_labels.h"
#include "xperf/base/id_map.h"

static void add_run(struct run_totals *totals, const struct description *description,
		    const struct run *run)
{
	totals->runs++;
	totals->failed_runs += run->exit_code != 0;
	totals->duration_ns += run->duration_ns;
	totals->user_ns += run->user_ns;
	totals->system_ns += run->system_ns;
	totals->cpu_ns += run->user_ns + run->system_ns;
	totals->tasks += run->tasks;
	totals->launched |= description->recordings.items[run->recording].launched;
	totals->imported |= *description->recordings.items[run->recording].source != '\0';
}

static void add_runs(const struct description *description, struct summary *summary)
{
	vector_for_each(run, &description->runs) {
		add_run(&summary->time, description, run);
		summary->lost_mappings += run->lost_mappings;
		summary->late_records += run->late_records;
		summary->bad_records += run->bad_records;
		vector_for_each(tally, &run->tallies) {
			struct event_summary *event = &summary->events.items[tally->event];

			add_run(&event->time, description, run);
			event->counted += tally->counted;
			event->running_ns += tally->running_ns;
			event->lost_samples += tally->lost_samples;
			event->throttles += tally->throttles;
			event->throttled_ns += tally->throttled_ns;
			summary->lost_samples += tally->lost_samples;
			summary->withheld_samples += tally->withheld_samples;
			summary->throttles += tally->throttles;
		}
	}
}

/* Both maps are keyed by run and event. */
struct run_figures {
	struct id_map samples;
	struct id_map weights;
};

static void run_figures_clear(struct run_figures *figures)
{
	id_map_clear(&figures->samples);
	id_map_clear(&figures->weights);
}

struct context_total {
	uint64_t samples;
	uint64_t weight;
	uint64_t weight_in_code; /* less that of waits, and of time on a CPU that has no sample */
};

static void add_context(const struct context *context, struct context_total total,
			struct summary *summary, struct run_figures *runs)
{
	struct event_summary *event = &summary->events.items[context->event];
	uint64_t key = (uint64_t)context->run << 32 | context->event;

	summary->samples += total.samples;
	summary->stacks[context->quality] += total.samples;
	event->samples += total.samples;
	event->weight += total.weight;
	id_map_put(&runs->samples, key)->number += total.samples;
	id_map_put(&runs->weights, key)->number += total.weight_in_code;
}

/* A spin is sampled like any other code. */
static bool is_sampled_code(const struct image *image)
{
	return image->kind != IMAGE_MARKS || strcmp(image->path, SPINNING_IMAGE) == 0;
}

static void add_counts(struct profile *profile, struct summary *summary, struct run_figures *runs)
{
	autofree uint64_t *frame_samples = xcalloc(profile->frames.count, sizeof(uint64_t));
	autofree struct context_total *totals = xcalloc(profile->contexts.count, sizeof(*totals));

	vector_for_each(count, &profile->counts) {
		uint32_t image = profile->frames.items[count->frame].image;

		if (is_sampled_code(&profile->images.items[image]))
			totals[count->context].weight_in_code += count->weight;
		totals[count->context].samples += count->samples;
		totals[count->context].weight += count->weight;
		frame_samples[count->frame] += count->samples;
	}
	for (size_t i = 0; i < profile->contexts.count; i++)
		add_context(&profile->contexts.items[i], totals[i], summary, runs);
	/* Unlike the frames, the counts are mostly in order of offset, which makes each search
	 * short. */
	vector_for_each(count, &profile->counts) {
		const struct frame *frame = &profile->frames.items[count->frame];
		uint64_t samples = frame_samples[count->frame];

		if (!samples)
			continue;
		frame_samples[count->frame] = 0;

		const struct function *function =
			profile_function_at(profile, frame->image, frame->file_offset);
		enum image_kind kind = profile->images.items[frame->image].kind;

		if (function && function->name)
			summary->named_samples += samples;
		else if (kind == IMAGE_GENERATED)
			summary->unnamed_generated_samples += samples;
		if (kind == IMAGE_GENERATED)
			summary->generated_samples += samples;
		if (kind == IMAGE_UNKNOWN)
			summary->imageless_samples += samples;
	}
}

static void add_coverage(const struct description *description, size_t index,
			 struct run_figures *runs, struct summary *summary)
{
	const struct run *run = &description->runs.items[index];
	autofree uint64_t *weights = xcalloc(run->tallies.count, sizeof(*weights));
	autofree uint64_t *samples = xcalloc(run->tallies.count, sizeof(*samples));

	for (size_t i = 0; i < run->tallies.count; i++) {
		uint64_t key = (uint64_t)index << 32 | run->tallies.items[i].event;

		weights[i] = id_map_put(&runs->weights, key)->number;
		samples[i] = id_map_put(&runs->samples, key)->number;
	}
	coverage_add_run(description, run, weights, samples, summary);
}

static void derive_ratios(struct summary *summary)
{
	summary->cpu_seconds = (double)summary->time.cpu_ns / NS_PER_SECOND;
	summary->covered_seconds = (double)summary->covered_ns / NS_PER_SECOND;
	summary->unsampled_cpu_seconds = (double)summary->uncovered.cpu_ns / NS_PER_SECOND;
	summary->off_cpu_seconds = (double)summary->uncovered.off_cpu_ns / NS_PER_SECOND;
	summary->elapsed_seconds = (double)summary->time.duration_ns / NS_PER_SECOND;
	vector_for_each(event, &summary->events)
		event->mean_period = event->weight / MAX(event->samples, 1);
	summary->named_percent = percent_of(summary->named_samples, summary->samples);
	summary->lost_percent =
		percent_of(summary->lost_samples, summary->samples + summary->lost_samples);
	for (int quality = STACK_COMPLETE; quality <= STACK_TRUNCATED; quality++)
		summary->stack_percent[quality] = percent_of(
			summary->stacks[quality], summary->samples - summary->stacks[STACK_FLAT]);
}

static void add_recordings(const struct description *description, struct summary *summary)
{
	scoped(id_map) ranks = { 0 };
	scoped(id_map) hosts = { 0 };

	vector_for_each(recording, &description->recordings) {
		summary->finished &= recording->finished;
		vector_for_each(note, &recording->notes)
			summary->partial |= note->kind == NOTE_DAMAGE;
		if (!*recording->job)
			continue;
		id_map_put(&ranks, recording->rank);
		id_map_put(&hosts, (uintptr_t)recording->hostname);
	}
	summary->ranks = ranks.entries.count;
	summary->rank_hosts = hosts.entries.count;
}

void summary_compute(struct profile *profile, struct summary *summary)
{
	const struct description *description = &profile->description;
	scoped(run_figures) runs = { 0 };

	*summary = (struct summary){ .finished = true,
				     .partial = profile->damage.count != 0,
				     .has_lost_stacks = profile->has_lost_stacks };
	vector_for_each(event, &description->events) {
		vector_push(&summary->events, (struct event_summary){ .event = event });
		summary->has_wall_time |= event_is_wall_timer(event);
	}
	add_recordings(description, summary);
	event_labels_assign(profile, summary);
	add_runs(description, summary);
	add_counts(profile, summary, &runs);
	for (size_t i = 0; i < description->runs.count; i++)
		add_coverage(description, i, &runs, summary);
	derive_ratios(summary);
}

bool recording_is_from_oprofile(const struct recording *recording)
{
	return strcmp(recording->source, "OProfile") == 0;
}

void summary_clear(struct summary *summary)
{
	vector_for_each(event, &summary->events)
		free(event->label);
	vector_clear(&summary->events);
}
