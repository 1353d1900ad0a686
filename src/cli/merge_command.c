#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "common/profile_input.h"
#include "xperf/analyze/trust/summary.h"
#include "xperf/base/file.h"
#include "xperf/base/phrases.h"
#include "xperf/base/text.h"
#include "xperf/oprofile/session/reader.h"
#include "xperf/profile/model/command_lines.h"
#include "xperf/profile/model/merge.h"
#include "xperf/profile/store/store.h"
#include "xperf/profile/store/writer.h"

extern const struct command merge_command;

/* Of the path, or else of the nearest directory above it that exists. May be NULL. */
static char *nearest_real_path(const char *path)
{
	autofree char *rest = xasprintf("%s%s", *path == '/' ? "" : "./", path);
	char *real;

	for (char *slash; !(real = realpath(rest, NULL)) && (slash = strrchr(rest, '/'));)
		*slash = '\0';
	return real;
}

static struct error *check_output(const char *output, const struct string_list *inputs)
{
	autofree char *current_path = xasprintf("%s/samples/current", output);
	autofree char *current = realpath(current_path, NULL);
	autofree char *place = nearest_real_path(output);
	autofree char *inside = xasprintf("%s/", place ? place : "");

	vector_for_each(path, inputs) {
		autofree char *input = realpath(*path, NULL);
		autofree char *prefix = xasprintf("%s/", input ? input : *path);

		if ((input && current && strcmp(input, current) == 0) ||
		    text_starts_with(inside, prefix))
			return error_set_remedy(
				error_set_cause(error_new("cannot merge into %s", output),
						"that would disturb %s, which is being merged",
						*path),
				"give a new directory with -o");
	}
	return NULL;
}

static struct error *merge_sessions(const struct profile_input *input, struct merger *merger,
				    bool with_command_lines, size_t *merged)
{
	vector_for_each(path, &input->sessions.paths) {
		owned(profile) part = profile_new();

		if (oprofile_is_session(*path))
			return error_set_remedy(
				error_set_cause(error_new("cannot merge %s", *path),
						"OProfile recorded it, and kept no build ids"),
				"add such sessions up where they are, with 'xperf report DIR DIR'");
		TRY(profile_input_read(input, *path, SESSION_STACKS, part));
		if (!part->description.recordings.count && !file_is_directory(AT_FDCWD, *path))
			continue;
		if (!with_command_lines)
			profile_forget_command_lines(part);
		TRY(merger_add(merger, part, *path));
		print_notes(&part->damage);
		++*merged;
	}
	return *merged ? NULL : error_new("the sessions were removed before they could be read");
}

/* Unlike a recording, a merge never discards "previous". */
static struct error *publish(struct session_store *store, const char *output)
{
	int samples_fd = session_store_fd(store);
	bool has_current = faccessat(samples_fd, "current", F_OK, 0) == 0;
	autofree char *old_name = xstrdup("previous");

	for (unsigned int i = 2; faccessat(samples_fd, old_name, F_OK, 0) == 0; i++) {
		free(old_name);
		old_name = xasprintf("previous-%u", i);
	}
	TRY(session_store_promote(store, old_name));
	if (has_current)
		print_note("what was current in %s is now session:%s", output, old_name);
	return session_store_sync(store);
}

static void announce(struct profile *result, size_t sessions, const char *output)
{
	const char *words[] = { "xperf", "report", "-l", output, NULL };
	autofree char *command = text_command_line(words);
	scoped(summary) summary = { 0 };

	summary_compute(result, &summary);
	print_note("merged %s with %s; see them with: %s", phrase_count(sessions, "session").text,
		   phrase_count(summary.samples, "sample").text, command);
}

static struct error *merge(struct profile_input *input, bool with_command_lines, const char *output)
{
	owned(session_store) store = NULL;
	owned(merger) merger = merger_new();
	autoclose int dir_fd = -1;
	size_t merged = 0;

	TRY(profile_input_locate(input));
	TRY(check_output(output, &input->sessions.paths));
	TRY(session_store_open(output, &store));
	TRY(merge_sessions(input, merger, with_command_lines, &merged));

	struct profile *result = merger_finish(merger);

	TRY(session_store_stage(store, &dir_fd));
	TRY(session_write(dir_fd, result));
	TRY(publish(store, output));
	announce(result, merged, output);
	return NULL;
}

/* A report reads from one archive; here each is just a place that holds a session. */
static struct error *unwrap_archive(struct profile_input *input)
{
	scoped(profile_input) archive = { .selection.archive = take(input->selection.archive) };

	if (!archive.selection.archive)
		return NULL;
	TRY(profile_input_locate(&archive));
	vector_for_each(path, &archive.sessions.chosen)
		profile_input_add_directory(input, *path);
	return NULL;
}

static struct error *take_operands(struct profile_input *input, const struct arguments *arguments)
{
	if (!arguments->operand_count)
		return error_new("give the directories to merge");
	for (size_t i = 0; i < arguments->operand_count; i++) {
		const char *word = arguments->operands[i];

		if (profile_input_add_directory(input, word)) {
			TRY(unwrap_archive(input));
			continue;
		}
		if (profile_input_add_name(input, word))
			continue;
		if (!text_starts_with(word, "session:") &&
		    !text_starts_with(word, "session-exclude:"))
			return error_set_remedy(
				error_new("there is no directory %s", word),
				"give the directories that were recorded into, or session:NAME");
		TRY(selection_add_word(&input->selection, word));
	}
	return NULL;
}

static int run_merge(int argc, const char **argv)
{
	scoped(arguments) arguments = { 0 };
	scoped(profile_input) input = { 0 };
	const char *output = NULL;
	int no_command_lines = 0;
	const struct poptOption table[] = {
		{ "output", 'o', POPT_ARG_STRING, &output, 0, "the session directory to write",
		  "DIR" },
		{ "session-dir", 'd', POPT_ARG_STRING, &input.session_dir, 0,
		  "where session:NAME is (./" DEFAULT_SESSION_DIR ")", "DIR" },
		{ "no-command-lines", 0, POPT_ARG_NONE, &no_command_lines, 0,
		  "leave out command lines, which may hold secrets", NULL },
		POPT_TABLEEND,
	};
	int status;

	if (!arguments_parse(&merge_command, table, argc, argv, &arguments, &status))
		return status;
	if (!output || !*output)
		return fail_usage(
			&merge_command,
			error_set_remedy(error_new("say where the result goes"), "add -o DIR"));

	struct error *err = take_operands(&input, &arguments);

	if (err)
		return fail_usage(&merge_command, err);
	err = merge(&input, !no_command_lines, output);
	return err ? fail(err, EXIT_FAILURE) : EXIT_SUCCESS;
}

const struct command merge_command = {
	.name = "merge",
	.summary = "Join sessions from any hosts into one",
	.operands = "DIR... -o DIR",
	.example = "xperf merge node*/oprofile_data -o cluster && xperf report -l cluster",
	.run = run_merge,
};
