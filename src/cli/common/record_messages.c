#include "record_messages.h"

#include <inttypes.h>
#include <string.h>

#include "command.h"
#include "xperf/analyze/trust/trust.h"
#include "xperf/base/phrases.h"
#include "xperf/base/text.h"
#include "xperf/profile/store/reader.h"

void draw_recorder_status(struct status_line *line, const char *subject,
			  struct recorder_status status)
{
	uint64_t seconds = status.elapsed_ns / NS_PER_SECOND;

	status_line_draw(line,
			 "%s %" PRIu64 ":%02" PRIu64 ", %" PRIu64 " samples, %" PRIu64
			 " lost (Ctrl-C stops): %s",
			 status.paused ? "paused" : "recording", seconds / 60, seconds % 60,
			 status.samples, status.lost_samples, subject);
}

void print_command_end(const struct command_end *end)
{
	if (end->signal)
		print_note("the command was ended by signal %d (%s)", end->signal,
			   strsignal(end->signal));
	else
		print_note("the command exited with status %d", end->exit_code);
}

static void print_findings(struct profile *profile, const char *session_dir, const char *report)
{
	scoped(string_list) notes = { 0 };
	scoped(summary) summary = { 0 };

	summary_compute(profile, &summary);
	trust_notes_from(profile, &summary, &notes);
	print_notes(&notes);
	if (summary.samples)
		print_note("%s holds %s; to see them, run: %s", session_dir,
			   phrase_count(summary.samples, "sample").text, report);
}

void print_recording_summary(const char *session_dir, uint64_t memory_cap, struct profile *whole)
{
	autofree char *path = xasprintf("%s/samples/current", session_dir);
	autofree char *report = suggest_command("report -l", session_dir);

	if (whole) {
		print_findings(whole, session_dir, report);
		return;
	}
	if (session_memory_bytes(path) > memory_cap) {
		print_note("the profile is in %s; to see it, run: %s", session_dir, report);
		return;
	}

	owned(profile) profile = profile_new();
	scoped(string_list) failure = { 0 };

	note_error(&failure, session_read(path, SESSION_LEAVES, profile));
	if (!failure.count)
		print_findings(profile, session_dir, report);
	print_notes(&failure);
}
