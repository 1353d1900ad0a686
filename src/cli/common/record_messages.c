#include "record_messages.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "command.h"
#include "report_tty.h"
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

static bool speaks_to_tty(struct display *display)
{
	return !oprofile_tool() && display_measure(STDERR_FILENO, display);
}

/* Adds the gist of the note, if it is a routine one. */
static bool add_gist(const char *note, struct string_list *gists)
{
	static const struct {
		const char *opening;
		const char *before_gist;
		const char *after_gist;
	} routine[] = {
		{ "sampling the cpu-clock timer at ", "sampling the ", " instead of " },
		{ "sampling user space only, ", "sampling ", "," },
		{ "sampling with ptrace, ", "", "," },
	};

	for (size_t i = 0; i < ARRAY_SIZE(routine); i++) {
		const char *end = strstr(note, routine[i].after_gist);

		if (end && text_starts_with(note, routine[i].opening)) {
			note += strlen(routine[i].before_gist);
			note_add(gists, "%.*s", (int)(end - note), note);
			return true;
		}
	}
	return false;
}

void take_routine_notes(struct string_list *notes, struct string_list *gists)
{
	scoped(string_list) all = { 0 };

	if (!notes->count || !speaks_to_tty(&(struct display){ 0 }))
		return;
	all = *notes;
	*notes = (struct string_list){ 0 };
	vector_for_each(note, &all)
		if (!add_gist(*note, gists))
			string_list_add(notes, "%s", *note);
}

void print_gists(struct string_list *gists)
{
	autofree char *line = string_list_join(gists, ", ");

	if (gists->count)
		print_note("%s; 'xperf doctor' says why", line);
	string_list_clear(gists);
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
	if (!summary.samples)
		return;

	struct phrase samples = phrase_count(summary.samples, "sample");
	autofree char *view = suggest_command("view", session_dir);
	struct display display;
	bool is_for_tty = speaks_to_tty(&display);

	if (is_for_tty)
		report_tty_print_hottest(profile, &display);
	if (is_for_tty && !display.is_dumb)
		print_note("%s; next, run '%s' or '%s'", samples.text, view, report);
	else
		print_note("%s holds %s; to see them, run: %s", session_dir, samples.text, report);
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
