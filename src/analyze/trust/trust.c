#include "xperf/analyze/trust/trust.h"

#include <inttypes.h>
#include <linux/perf_event.h>
#include <string.h>

#include "coverage.h"
#include "few_samples.h"
#include "missing_names.h"
#include "python_notes.h"
#include "stack_notes.h"
#include "xperf/analyze/trust/event_labels.h"
#include "xperf/base/buffer.h"
#include "xperf/base/phrases.h"
#include "xperf/base/text.h"

/* Below these percentages, a fault is not worth a line. */
#define NOTABLE_IMAGELESS 0.5
#define NOTABLE_OFF_COUNTER 20

/* The largest of each setting among the recordings. */
struct settings {
	uint64_t ring_bytes;
	uint64_t stack_copy_bytes;
	const char *source; /* the tool that made all of them, or "" */
};

static struct settings find_settings(const struct description *description)
{
	const struct recording *first = description->recordings.items;
	struct settings most = { .source = first ? first->source : "" };

	vector_for_each(recording, &description->recordings) {
		most.ring_bytes = MAX(most.ring_bytes, recording->ring_bytes);
		most.stack_copy_bytes = MAX(most.stack_copy_bytes, recording->stack_copy_bytes);
		if (strcmp(recording->source, most.source) != 0)
			most.source = "";
	}
	return most;
}

static bool is_from_perf(const struct settings *settings)
{
	return strcmp(settings->source, "perf") == 0;
}

static bool is_from_oprofile(const struct settings *settings)
{
	return strcmp(settings->source, "OProfile") == 0;
}

static void put_larger_buffer(struct buffer *note, const struct settings *settings)
{
	if (is_from_perf(settings))
		buffer_printf(note, "a larger 'perf record -m'");
	else
		buffer_printf(
			note, "--buffer-size %s",
			phrase_size(settings->ring_bytes ? 4 * settings->ring_bytes : 16 * MIB)
				.text);
}

/* The option that takes a quarter as many samples. */
static void put_lower_rate(struct buffer *note, const struct event_summary *entry,
			   const struct settings *settings)
{
	const struct profile_event *event = entry->event;

	if (is_from_perf(settings))
		buffer_printf(note, event->period ? "a larger 'perf record -c'"
						  : "a lower 'perf record -F'");
	else if (!event->period)
		buffer_printf(note, "-F %" PRIu64, MAX(event->frequency / 4, 1));
	else if (event_is_time(event))
		buffer_printf(note, "-F %" PRIu64 " and no count",
			      MAX(NS_PER_SECOND / event->period / 4, 1));
	else
		buffer_printf(note, "a count of %" PRIu64 " for %s", 4 * event->period,
			      entry->label);
}

static void note_losses(const struct summary *summary, const struct settings *settings,
			struct string_list *notes)
{
	const struct event_summary *worst = NULL;
	uint64_t taken = summary->samples + summary->lost_samples;
	scoped(buffer) slower = { 0 };
	scoped(buffer) larger = { 0 };

	put_larger_buffer(&larger, settings);
	vector_for_each(entry, &summary->events)
		if (entry->lost_samples > (worst ? worst->lost_samples : 0))
			worst = entry;
	if (worst && !is_from_oprofile(settings)) {
		put_lower_rate(&slower, worst, settings);
		/* Unlike a larger buffer, this needs no more locked memory. */
		if (settings->stack_copy_bytes >= 8 * KIB && !is_from_perf(settings))
			buffer_printf(&slower, ", or with --stack-size %s",
				      phrase_size(settings->stack_copy_bytes / 4 / KIB * KIB).text);
		note_add(notes,
			 "lost %" PRIu64
			 " of %s (%s) to a full buffer or too high a rate; record with "
			 "%s, or with %s",
			 summary->lost_samples, phrase_count(taken, "sample").text,
			 phrase_share(summary->lost_samples, taken).text, buffer_text(&larger),
			 buffer_text(&slower));
	}
	if (summary->withheld_samples > taken / 200)
		note_add(notes,
			 "the kernel withheld %s (%s) though there was room, so some code may be "
			 "undercounted",
			 phrase_count(summary->withheld_samples, "sample").text,
			 phrase_share(summary->withheld_samples, taken + summary->withheld_samples)
				 .text);
	if (summary->lost_mappings)
		note_add(notes,
			 "lost %s that may have described processes and mappings, so samples may "
			 "lack an image or have the wrong one; record with %s",
			 phrase_count(summary->lost_mappings, "record").text, buffer_text(&larger));
	if (summary->bad_records)
		note_add(notes, "left out %s that could not be decoded",
			 phrase_count(summary->bad_records, "record").text);
}

static void note_throttling(const struct event_summary *entry, const struct settings *settings,
			    struct string_list *notes)
{
	scoped(buffer) slower = { 0 };

	if (!entry->throttles)
		return;
	if (is_from_oprofile(settings)) {
		note_add(notes, "the kernel throttled %s; record it with a larger count",
			 entry->label);
		return;
	}
	put_lower_rate(&slower, entry, settings);
	note_add(notes,
		 "the kernel throttled %s %s, and took no samples for %s; record with %s, or raise "
		 "kernel.perf_event_max_sample_rate",
		 entry->label, phrase_count(entry->throttles, "time").text,
		 phrase_time(entry->throttled_ns).text, buffer_text(&slower));
}

/* An event does not wait for a counter while the program is on a type of core that it is not for.
 * The longest-running event of that type tells how long that was. */
static bool stands_for_other_cores(const struct summary *summary, const struct event_summary *entry,
				   const struct event_summary *other)
{
	const char *pmu = other->event->pmu;

	if (!*entry->event->pmu || !*pmu)
		return false;
	vector_for_each(rival, &summary->events)
		if (rival->event->pmu == pmu &&
		    (events_are_siblings(entry->event, rival->event) ||
		     (COMPARE(rival->running_ns, other->running_ns) ?: COMPARE(rival, other)) > 0))
			return false;
	return true;
}

/* 100 where that cannot be told. */
static double percent_on_counter(const struct summary *summary, const struct event_summary *entry)
{
	uint64_t running_ns = 0;

	/* In a brief run, what the process did before its exec would look like a wait. */
	if (entry->event->type == PERF_TYPE_SOFTWARE ||
	    entry->event->type == PERF_TYPE_TRACEPOINT || event_is_time(entry->event) ||
	    !entry->running_ns || !summary->finished ||
	    entry->time.cpu_ns / entry->time.runs < 20 * NS_PER_MS)
		return 100;
	vector_for_each(other, &summary->events)
		if (events_are_siblings(entry->event, other->event) ||
		    stands_for_other_cores(summary, entry, other))
			running_ns += other->running_ns;
	return percent_of(running_ns, entry->time.cpu_ns);
}

static void note_multiplexing(const struct summary *summary, struct string_list *notes)
{
	scoped(string_list) shares = { 0 };

	vector_for_each(entry, &summary->events) {
		double percent = percent_on_counter(summary, entry);

		if (percent < 100 - NOTABLE_OFF_COUNTER)
			note_add(&shares, "%s %.1f%%", entry->label, percent);
	}

	autofree char *listed = string_list_join(&shares, ", ");

	if (shares.count)
		note_add(
			notes,
			"totals are too low for events that were on a counter for only part of the "
			"CPU time (multiplexed): %s; record fewer events at once",
			listed);
}

static void note_imageless(const struct summary *summary, struct string_list *notes)
{
	if (percent_of(summary->imageless_samples, summary->samples) < NOTABLE_IMAGELESS)
		return;
	note_add(notes, "%s (%s) fell in no known mapping, shown as [unknown]%s",
		 phrase_count(summary->imageless_samples, "sample").text,
		 phrase_share(summary->imageless_samples, summary->samples).text,
		 summary->lost_mappings	 ? "; the lost records are the likely cause"
		 : summary->late_records ? "; records that arrived late are the likely cause"
					 : "");
}

/* So that merging or importing cannot hide it. */
static void note_damaged_sources(const struct description *description, struct string_list *notes)
{
	scoped(string_list) recorded = { 0 };

	recorder_notes(description, &recorded);
	vector_for_each(line, &recorded)
		if (text_starts_with(*line, DAMAGED_SOURCE))
			note_add(notes, "%s", *line);
}

void trust_notes_from(struct profile *profile, const struct summary *summary,
		      struct string_list *notes)
{
	struct settings settings = find_settings(&profile->description);

	if (!summary->finished)
		note_add(notes,
			 "the session is unfinished: it is still being recorded, or the "
			 "recorder was killed; it holds everything up to the last checkpoint");
	vector_for_each(line, &profile->damage)
		note_add(notes, "the profile is partial: %s", *line);
	note_damaged_sources(&profile->description, notes);
	/* Its own words have the kinds of loss. */
	if (is_from_oprofile(&settings) && summary->lost_samples)
		recorder_notes(&profile->description, notes);
	note_losses(summary, &settings, notes);
	vector_for_each(entry, &summary->events)
		note_throttling(entry, &settings, notes);
	note_multiplexing(summary, notes);
	note_imageless(summary, notes);
	missing_name_notes(profile, summary, notes);
	stack_notes(profile, summary, notes);
	python_notes(profile, notes);
	coverage_notes(summary, notes);
	few_samples_notes(summary, notes);
}

void trust_notes(struct profile *profile, struct string_list *notes)
{
	scoped(summary) summary = { 0 };

	summary_compute(profile, &summary);
	trust_notes_from(profile, &summary, notes);
}

void recorder_notes(const struct description *description, struct string_list *notes)
{
	scoped(string_pool) seen = { 0 };
	uint32_t known = 0;

	vector_for_each(recording, &description->recordings) {
		scoped(string_list) lines = { 0 };

		vector_for_each(note, &recording->notes)
			string_list_add(&lines, "%s", note->text);
		recording_list_repeats(recording, &lines);
		vector_for_each(line, &lines)
			if (**line && string_pool_number(&seen, *line) == known) {
				string_list_add(notes, "%s", *line);
				known++;
			}
	}
}
