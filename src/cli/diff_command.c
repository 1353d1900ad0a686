#include <math.h>
#include <string.h>

#include "common/option_values.h"
#include "common/output_file.h"
#include "common/pager.h"
#include "common/profile_input.h"
#include "xperf/analyze/diff/verdicts.h"
#include "xperf/base/text.h"
#include "xperf/present/tty/diff.h"

#define DEFAULT_THRESHOLD 1
#define MOST_PERCENT 1000000

enum {
	EXIT_REGRESSION = 3
};

enum format {
	FORMAT_TEXT,
	FORMAT_TSV,
	FORMAT_JSON
};

extern const struct command diff_command;

struct diff_flags {
	const char *format;
	const char *fail_above;
	const char *least_effect;
	const char *drift;
	const char *threshold;
	const char *event;
	const char *output;
	const char *session_dir;
	int no_pager;
	struct naming_flags naming;
};

struct comparison {
	struct profile_input inputs[SIDES];
	const char *names[SIDES];
	struct selection selection;
	struct query_options naming;
	struct file_search search;
	struct diff_options options;
	double fail_above; /* percent; infinite if nothing fails */
	int format;
	bool is_for_tty;
	struct pager pager;
};

static const char *const formats[] = { "text", "tsv", "json", NULL };

static void diff_flags_clear(struct diff_flags *flags)
{
	naming_flags_clear(&flags->naming);
}

static void comparison_clear(struct comparison *comparison)
{
	profile_input_clear(&comparison->inputs[OLD]);
	profile_input_clear(&comparison->inputs[NEW]);
	selection_clear(&comparison->selection);
	file_search_clear(&comparison->search);
	pager_clear(&comparison->pager);
}

static bool parse_flags(int argc, const char **argv, struct diff_flags *flags,
			struct arguments *arguments, int *status)
{
	struct poptOption naming[NAMING_TABLE_SIZE];
	const struct poptOption table[] = {
		{ "fail-above", 0, POPT_ARG_STRING, &flags->fail_above, 0,
		  "exit 3 if anything is really this much slower", "PERCENT" },
		{ "min-effect", 0, POPT_ARG_STRING, &flags->least_effect, 0,
		  "the least change that counts (5)", "PERCENT" },
		{ "drift", 0, POPT_ARG_STRING, &flags->drift, 0,
		  "blame the machine for a shift up to this (50)", "PERCENT" },
		{ "threshold", 't', POPT_ARG_STRING, &flags->threshold, 0,
		  "sum up unchanged functions under this (1)", "PERCENT" },
		{ "event", 'e', POPT_ARG_STRING, &flags->event, 0,
		  "compare this event (wall-clock, else the first)", "NAME" },
		{ "format", 0, POPT_ARG_STRING, &flags->format, 0, "text, tsv or json", "FORMAT" },
		OPTION_CHOICES(formats),
		{ "output-file", 'o', POPT_ARG_STRING, &flags->output, 0, "write to this file",
		  "FILE" },
		{ "session-dir", 'd', POPT_ARG_STRING, &flags->session_dir, 0,
		  "where the sessions are (./" DEFAULT_SESSION_DIR ")", "DIR" },
		NO_PAGER_OPTION(&flags->no_pager),
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, naming, 0, NULL, NULL },
		POPT_TABLEEND,
	};

	naming_flags_table(&flags->naming, naming);
	return arguments_parse(&diff_command, table, argc, argv, arguments, status);
}

static struct error *read_percentages(const struct diff_flags *flags, struct comparison *comparison)
{
	struct diff_options *options = &comparison->options;

	*options = (struct diff_options){ .drift = DEFAULT_DRIFT, .threshold = DEFAULT_THRESHOLD };
	comparison->fail_above = INFINITY;
	TRY(option_percent("--fail-above", flags->fail_above, MOST_PERCENT,
			   &comparison->fail_above));
	options->least_effect = MIN(DEFAULT_LEAST_EFFECT, comparison->fail_above);
	TRY(option_percent("--min-effect", flags->least_effect, 100, &options->least_effect));
	TRY(option_percent("--drift", flags->drift, MOST_PERCENT, &options->drift));
	return option_threshold(flags->threshold, &options->threshold);
}

/* Words that narrow the comparison are told from sessions by their colon. */
static struct error *read_operands(const struct arguments *arguments, const char *session_dir,
				   struct comparison *comparison)
{
	const char **names = comparison->names;
	size_t count = 0;

	for (size_t i = 0; i < arguments->operand_count; i++) {
		const char *word = arguments->operands[i];
		struct profile_input *input = &comparison->inputs[MIN(count, NEW)];
		bool is_name = text_starts_with(word, "session:");

		if (is_name)
			word += strlen("session:");
		if (is_name || !profile_input_add_directory(input, word)) {
			if (!is_name && strchr(word, ':')) {
				TRY(selection_add_word(&comparison->selection, word));
				continue;
			}
			string_list_add(&input->selection.sessions, "%s", word);
		}
		if (count == SIDES)
			return error_new("diff compares two sessions, and '%s' is a third", word);
		names[count++] = word;
	}
	if (comparison->selection.archive || comparison->selection.excluded_sessions.count)
		return error_new("diff takes each session by its name or its directory");
	/* With nothing else to compare it to, one session directory means its last two. */
	if (count == 1 && !session_dir && comparison->inputs[OLD].directories.count &&
	    !holds_sessions(DEFAULT_SESSION_DIR)) {
		session_dir = names[OLD];
		string_list_clear(&comparison->inputs[OLD].directories);
		count = 0;
	}
	if (count == 0)
		string_list_add(&comparison->inputs[OLD].selection.sessions, "%s",
				names[OLD] = "previous");
	if (count < SIDES)
		names[NEW] = "current";
	comparison->inputs[OLD].session_dir = comparison->inputs[NEW].session_dir = session_dir;
	return NULL;
}

static struct error *read_flags(const struct diff_flags *flags, const struct arguments *arguments,
				struct comparison *comparison)
{
	TRY(option_choice("--format", flags->format, formats, &comparison->format));
	TRY(read_percentages(flags, comparison));
	TRY(naming_flags_apply(&flags->naming, &comparison->naming, &comparison->search));
	TRY(option_frames(flags->naming.frames, &comparison->inputs[NEW].frames));
	comparison->inputs[OLD].frames = comparison->inputs[NEW].frames;
	comparison->is_for_tty =
		comparison->format == FORMAT_TEXT && pager_open(&comparison->pager, flags->output);
	comparison->naming.says_kernel = comparison->is_for_tty;
	if (flags->event)
		string_list_add(&comparison->selection.events, "%s", flags->event);
	return read_operands(arguments, flags->session_dir, comparison);
}

static struct error *load(struct comparison *comparison)
{
	TRY(profile_input_load_waits(&comparison->inputs[NEW]));

	struct error *err = profile_input_load_waits(&comparison->inputs[OLD]);

	if (err && !error_errno(err) && strcmp(comparison->names[OLD], "previous") == 0)
		error_set_remedy(err, "record once more, or name two sessions: xperf diff OLD NEW");
	return err;
}

static void explain_regression(const struct diff *diff, const struct diff_row *row, double limit)
{
	const char *name = row == &diff->total ? "the total" : row->symbol;

	if (isfinite(row->own_change))
		print_note("regression: %s is %.1f%% slower, and the limit is %g%%", name,
			   row->own_change, limit);
	else
		print_note("regression: %s is new, and takes %.1f%% of the total", name,
			   row->percent);
}

/* Work that is missing looks like a gain, so a check that passes on it would mean nothing. */
static int refuse_to_pass(const struct diff *diff)
{
	struct error *err = error_new("cannot tell whether there is a regression");

	error_set_cause(err,
			diff->is_partial
				? "a session is partial"
				: "the command fails in the new session, and did not in the old");
	return fail(error_set_remedy(err, "record it again, or leave out --fail-above"),
		    EXIT_FAILURE);
}

static int print(struct comparison *comparison, const struct diff_flags *flags,
		 const struct diff_report *report, struct output_file *output)
{
	static void (*const renderers[])(FILE *, const struct diff_report *) = {
		[FORMAT_TEXT] = render_diff_text,
		[FORMAT_TSV] = render_diff_tsv,
		[FORMAT_JSON] = render_diff_json,
	};

	if (comparison->is_for_tty) {
		render_tty_diff(comparison->pager.stream, &comparison->pager.display, report);
		return pager_show(&comparison->pager, flags->no_pager);
	}
	renderers[comparison->format](output->stream, report);
	return output_file_finish(output);
}

static int compare(struct comparison *comparison, const struct diff_flags *flags)
{
	scoped(string_list) notes = { 0 };
	owned(analysis) older =
		profile_input_analysis(&comparison->inputs[OLD], &comparison->search, &notes);
	owned(analysis) newer =
		profile_input_analysis(&comparison->inputs[NEW], &comparison->search, &notes);
	struct analysis *const analyses[SIDES] = { older, newer };
	scoped(diff) diff = { 0 };
	scoped(output_file) output = { 0 };
	struct error *err = query_diff(analyses, &comparison->selection, &comparison->naming,
				       &comparison->options, &diff)
				    ?: output_file_open(flags->output, &output);

	if (err) {
		print_notes(&notes);
		return fail(err, EXIT_FAILURE);
	}

	const struct diff_row *regression = diff_regression(&diff, comparison->fail_above);
	struct diff_report report = {
		&diff, { comparison->names[OLD], comparison->names[NEW] }, &notes, regression
	};

	if (diff.elapsed.is_known && comparison->format == FORMAT_TSV)
		note_add(&notes, "elapsed time: %s", diff_elapsed_phrase(&diff.elapsed).text);
	if (diff.has_shifted && comparison->format == FORMAT_TSV)
		note_add(&notes,
			 "a shift of %+.1f%% is common to all functions alike, and is no part of "
			 "their verdicts",
			 diff.shift.change);
	if (diff.is_drift && !regression && diff.shift.change > comparison->fail_above)
		note_add(&notes, "the shift may be the machine's, so it does not fail; on a steady "
				 "machine, give --drift 0");
	if (!regression && diff_has_only_moved(&diff, comparison->fail_above))
		note_add(&notes, "what is slower does not fail, since other functions are faster "
				 "by as much");

	int status = print(comparison, flags, &report, &output);

	print_notes(&notes);
	if (!status && !regression && isfinite(comparison->fail_above) &&
	    (diff.is_partial || diff.newly_fails))
		return refuse_to_pass(&diff);
	if (status || !regression)
		return status;
	explain_regression(&diff, regression, comparison->fail_above);
	return EXIT_REGRESSION;
}

static int run_diff(int argc, const char **argv)
{
	scoped(arguments) arguments = { 0 };
	scoped(diff_flags) flags = { 0 };
	scoped(comparison) comparison = { 0 };
	int status;

	if (!parse_flags(argc, argv, &flags, &arguments, &status))
		return status;

	struct error *err = read_flags(&flags, &arguments, &comparison);

	if (err)
		return fail_usage(&diff_command, err);
	err = load(&comparison);
	return err ? fail(err, EXIT_FAILURE) : compare(&comparison, &flags);
}

const struct command diff_command = {
	.name = "diff",
	.summary = "Say what became slower or faster between two profiles",
	.operands = "[OLD [NEW]]",
	.example = "xperf record --repeat 5 ./app; make; xperf record --repeat 5 ./app\n"
		   "xperf diff",
	.run = run_diff,
};
