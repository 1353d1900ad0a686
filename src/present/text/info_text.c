#include "xperf/present/text/info_text.h"

#include <inttypes.h>
#include <time.h>

#include "xperf/analyze/trust/trust.h"
#include "xperf/base/phrases.h"
#include "xperf/base/text.h"
#include "xperf/present/text/text_line.h"

enum {
	COMMAND_LIMIT = 8 /* each rank of a job may have its own */
};

static PRINTF_LIKE(3, 4) void print_item(FILE *out, const char *title, const char *format, ...)
{
	scoped(buffer) line = { 0 };
	va_list args;

	va_start(args, format);
	autofree char *text = xvasprintf(format, args);
	va_end(args);
	line_field(&line, 10, "%s:", title);
	line_text(&line, "%s", text);
	line_end(&line, out);
}

static void print_host(FILE *out, const struct recording *recording)
{
	scoped(string_list) parts = { 0 };

	if (*recording->hostname)
		string_list_add(&parts, "%s", recording->hostname);
	if (*recording->kernel_release)
		string_list_add(&parts, "Linux %s", recording->kernel_release);
	if (*recording->machine)
		string_list_add(&parts, "%s", recording->machine);

	autofree char *text = string_list_join(&parts, ", ");

	if (*text)
		print_item(out, "Host", "%s", text);
	if (*recording->cpu_name)
		print_item(out, "CPU", "%s", recording->cpu_name);
}

static void print_recordings(FILE *out, const struct description *description)
{
	const struct recording *first = description->recordings.items;
	scoped(string_list) commands = { 0 };
	scoped(string_list) sources = { 0 };
	uint64_t start_ns = UINT64_MAX;
	char date[64];
	struct tm parts;

	if (!first)
		return;
	vector_for_each(recording, &description->recordings) {
		if (*recording->command && commands.count <= COMMAND_LIMIT)
			note_add(&commands, "%s", recording->command);
		start_ns = MIN(start_ns, recording->start_unix_ns ?: UINT64_MAX);
		if (*recording->source)
			note_add(&sources, "%s", recording->source);
	}
	vector_for_each(source, &sources)
		print_item(out, "Source", "recorded by %s", *source);
	if (*description_sampler(description) &&
	    strcmp(description_sampler(description), "perf") != 0)
		print_item(out, "Sampler", "%s", description_sampler(description));
	for (size_t i = 0; i < commands.count; i++)
		print_item(out, "Command", "%s",
			   i < COMMAND_LIMIT ? commands.items[i] : "and others");

	time_t start = (time_t)(start_ns / NS_PER_SECOND);

	if (start_ns != UINT64_MAX && localtime_r(&start, &parts) &&
	    strftime(date, sizeof(date), "%F %T %Z", &parts))
		print_item(out, "Started", "%s", date);
	print_host(out, first);
}

static void print_event(FILE *out, const struct event_summary *entry)
{
	const struct profile_event *event = entry->event;
	scoped(buffer) text = { 0 };
	bool was_varied = entry->samples && entry->mean_period != event->period;

	if (event->period)
		buffer_printf(&text, " every %" PRIu64 "%s%s",
			      was_varied ? entry->mean_period : event->period,
			      event_is_time(event) ? " ns" : "", was_varied ? " on average" : "");
	else if (event->frequency)
		buffer_printf(&text, " at %" PRIu64 " Hz", event->frequency);
	if (event->exclude_kernel != event->exclude_user)
		buffer_printf(&text, " in %s", event->exclude_kernel ? "user space" : "the kernel");
	buffer_printf(&text, ", %" PRIu64 " samples", entry->samples);
	if (*event->requested && !text_starts_with(event->requested, event->name))
		buffer_printf(&text, " (for %s)", event->requested);
	print_item(out, "Event", "%s%s", entry->label, buffer_text(&text));
}

static void print_runs(FILE *out, const struct summary *summary)
{
	scoped(buffer) text = { 0 };
	bool is_job = summary->ranks > 0;

	buffer_printf(&text, "%" PRIu64, is_job ? summary->ranks : summary->time.runs);
	if (is_job)
		buffer_printf(&text, " on %s", phrase_count(summary->rank_hosts, "host").text);
	if (is_job && summary->time.runs != summary->ranks)
		buffer_printf(&text, ", %" PRIu64 " runs in all", summary->time.runs);
	if (summary->time.failed_runs)
		buffer_printf(&text, " (%" PRIu64 " with a status other than 0)",
			      summary->time.failed_runs);
	if (!summary->finished)
		buffer_printf(&text, " (unfinished)");
	if (summary->time.tasks || !summary->time.imported)
		buffer_printf(&text, ", %s", phrase_count(summary->time.tasks, "thread").text);
	print_item(out, is_job ? "Ranks" : "Runs", "%s", buffer_text(&text));
}

static void print_time(FILE *out, const struct summary *summary)
{
	scoped(buffer) text = { 0 };

	buffer_printf(&text, "%.3f s elapsed%s", summary->elapsed_seconds,
		      summary->ranks > 1 ? " (summed over the ranks)" : "");
	if (summary->time.cpu_ns)
		buffer_printf(&text, ", %.3f s of CPU", summary->cpu_seconds);
	if (summary->covered_ns || !summary->time.imported)
		buffer_printf(&text, ", %.3f s covered by samples", summary->covered_seconds);
	print_item(out, "Time", "%s", buffer_text(&text));
	if (summary->uncovered.runs)
		print_item(out, "Missing",
			   "%.3f s of CPU with no sample, %.3f s with no thread running",
			   summary->unsampled_cpu_seconds, summary->off_cpu_seconds);
}

static void print_figures(FILE *out, const struct session_info *info)
{
	const struct summary *summary = info->summary;
	const uint64_t *stacks = summary->stacks;
	const double *percent = summary->stack_percent;
	bool has_arcs = false;
	bool has_names = false;

	vector_for_each(recording, &info->description->recordings) {
		has_arcs |= recording->stack_mode == STACKS_ARCS;
		has_names |= !recording_is_from_oprofile(recording);
	}
	print_runs(out, summary);
	if (summary->time.duration_ns || !summary->time.imported)
		print_time(out, summary);
	vector_for_each(entry, &summary->events)
		print_event(out, entry);

	autofree char *named =
		has_names ? xasprintf("%.1f%% in named functions", summary->named_percent)
			  : xstrdup("named only when reported");

	print_item(out, "Samples", "%" PRIu64 ", %s; %" PRIu64 " lost (%.1f%%)", summary->samples,
		   named, summary->lost_samples, summary->lost_percent);
	if (summary->withheld_samples)
		print_item(out, "Withheld",
			   "%" PRIu64 " more, by the kernel, though there was room",
			   summary->withheld_samples);
	if (stacks[STACK_FLAT] == summary->samples)
		print_item(out, "Stacks",
			   has_arcs ? "only pairs of a caller and a callee" : "none");
	else
		print_item(out, "Stacks",
			   "%" PRIu64 " complete (%.1f%%), %" PRIu64 " inferred (%.1f%%), %" PRIu64
			   " truncated (%.1f%%)",
			   stacks[STACK_COMPLETE], percent[STACK_COMPLETE], stacks[STACK_INFERRED],
			   percent[STACK_INFERRED], stacks[STACK_TRUNCATED],
			   percent[STACK_TRUNCATED]);
}

void render_info_text(FILE *out, const struct session_info *info)
{
	scoped(string_list) notes = { 0 };

	vector_for_each(path, info->sessions)
		print_item(out, "Session", "%s", *path);
	if (info->summary->partial)
		fputs(PARTIAL_WARNING "\n", out);
	print_recordings(out, info->description);
	print_figures(out, info);
	recorder_notes(info->description, &notes);
	vector_for_each(note, &notes)
		if (!string_list_has(info->warnings, *note))
			print_item(out, "Note", "%s", *note);
	vector_for_each(warning, info->warnings)
		print_item(out, "Warning", "%s", *warning);
}
