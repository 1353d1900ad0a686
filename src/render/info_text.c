#include <inttypes.h>
#include <time.h>

#include "text_line.h"
#include "xperf/base/text.h"
#include "xperf/query/trust.h"
#include "xperf/render/render.h"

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

static void print_recordings(FILE *out, const struct description *description)
{
	const struct recording *first = description->recordings.items;
	scoped(string_list) commands = { 0 };
	char date[64];
	struct tm parts;

	if (!first)
		return;
	vector_for_each(recording, &description->recordings)
		note_add(&commands, "%s", recording->command);
	vector_for_each(command, &commands)
		print_item(out, "Command", "%s", *command);

	time_t start = (time_t)(first->start_unix_ns / NS_PER_SECOND);

	if (start && localtime_r(&start, &parts) &&
	    strftime(date, sizeof(date), "%F %T %Z", &parts))
		print_item(out, "Started", "%s", date);
	print_item(out, "Host", "%s, Linux %s, %s", first->hostname, first->kernel_release,
		   first->machine);
	print_item(out, "CPU", "%s", first->cpu_name);
}

static void print_event(FILE *out, const struct event_summary *entry)
{
	const struct profile_event *event = entry->event;
	scoped(buffer) text = { 0 };

	if (event->period)
		buffer_printf(&text, "every %" PRIu64 "%s", event->period,
			      event->is_clock ? " ns" : "");
	else
		buffer_printf(&text, "at %" PRIu64 " Hz", event->frequency);
	if (event->exclude_kernel != event->exclude_user)
		buffer_printf(&text, " in %s", event->exclude_kernel ? "user space" : "the kernel");
	buffer_printf(&text, ", %" PRIu64 " samples", entry->samples);
	if (*event->requested && !text_starts_with(event->requested, event->name))
		buffer_printf(&text, " (for %s)", event->requested);
	print_item(out, "Event", "%s %s", entry->label, buffer_text(&text));
}

static void print_figures(FILE *out, const struct summary *summary)
{
	const uint64_t *stacks = summary->stacks;
	const double *percent = summary->stack_percent;

	print_item(out, "Runs", "%" PRIu64 "%s, %" PRIu64 " %s", summary->time.runs,
		   summary->finished ? "" : " (unfinished)", summary->time.tasks,
		   summary->time.tasks == 1 ? "thread" : "threads");
	if (summary->time.cpu_ns)
		print_item(out, "Time", "%.3f s elapsed, %.3f s of CPU, %.3f s covered by samples",
			   summary->elapsed_seconds, summary->cpu_seconds,
			   summary->covered_seconds);
	else
		print_item(out, "Time", "%.3f s elapsed, %.3f s covered by samples",
			   summary->elapsed_seconds, summary->covered_seconds);
	vector_for_each(entry, &summary->events)
		print_event(out, entry);
	print_item(out, "Samples",
		   "%" PRIu64 ", %.1f%% in named functions; %" PRIu64 " lost (%.1f%%)",
		   summary->samples, summary->named_percent, summary->lost_samples,
		   summary->lost_percent);
	if (stacks[STACK_FLAT] == summary->samples)
		print_item(out, "Stacks", "none");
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
	print_recordings(out, info->description);
	print_figures(out, info->summary);
	recorder_notes(info->description, &notes);
	vector_for_each(note, &notes)
		print_item(out, "Note", "%s", *note);
	vector_for_each(warning, info->warnings)
		print_item(out, "Warning", "%s", *warning);
}
