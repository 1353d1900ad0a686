#include <fnmatch.h>
#include <unistd.h>

#include "common/export_html.h"
#include "common/focus_flag.h"
#include "common/option_values.h"
#include "common/output_file.h"
#include "xperf/analyze/trust/trust.h"
#include "xperf/base/text.h"
#include "xperf/oprofile/gmon.h"
#include "xperf/present/export/folded.h"
#include "xperf/present/export/pprof.h"
#include "xperf/present/export/trace_json.h"
#include "xperf/profile/model/command_lines.h"

extern const struct command export_command;

struct export_format {
	const char *name;
	const char *usual_file; /* NULL if it may go to a terminal */
	const char *patterns[6]; /* of the file names that imply it */

	/* Set the one for the listing that it is made from. The web page makes its own. */
	void (*render_stacks)(FILE *out, const struct stack_listing *stacks);
	void (*render_samples)(FILE *out, const struct sample_listing *samples,
			       const struct string_list *warnings);
	void (*render_histogram)(FILE *out, const struct histogram *histogram);
	void (*render_trace)(FILE *out, const struct trace *trace,
			     const struct string_list *warnings);
	bool is_page;
};

/* The first is the default. */
static const struct export_format formats[] = {
	{ .name = "folded", .render_stacks = render_folded },
	{ .name = "pprof",
	  .usual_file = "profile.pb.gz",
	  .patterns = { "*.pprof", "*.pprof.gz", "*.pb.gz", "*.pb", "*.prof" },
	  .render_samples = render_pprof },
	{ .name = "gmon",
	  .usual_file = "gmon.out",
	  .patterns = { "*.gmon", "gmon*.out" },
	  .render_histogram = render_gmon },
	{ .name = "trace",
	  .usual_file = "profile.trace.json",
	  .patterns = { "*.trace.json", "trace.json", "*.trace" },
	  .render_trace = render_trace_json },
	{ .name = "html",
	  .usual_file = "profile.html",
	  .patterns = { "*.html", "*.htm" },
	  .is_page = true },
};

struct export_flags {
	const char *format;
	const char *output;
	const char *time;
	const char *threshold;
	int no_command_lines;
	struct naming_flags naming;
	struct html_flags html;
};

static void export_flags_clear(struct export_flags *flags)
{
	naming_flags_clear(&flags->naming);
	string_list_clear(&flags->html.metrics);
}

/* What is written; only the format's own member is used. */
struct export_result {
	struct stack_listing stacks;
	struct sample_listing samples;
	struct histogram histogram;
	struct trace trace;
};

static void export_result_clear(struct export_result *result)
{
	stack_listing_clear(&result->stacks);
	sample_listing_clear(&result->samples);
	histogram_clear(&result->histogram);
	trace_clear(&result->trace);
}

static struct error *run_query(const struct export_format *format, struct analysis *analysis,
			       const struct profile_input *input,
			       const struct query_options *options, struct export_result *result)
{
	if (format->render_stacks)
		return query_stacks(analysis, &input->selection, options, &result->stacks);
	if (format->render_samples)
		return query_samples(analysis, &input->selection, options, &result->samples);
	if (format->render_trace)
		return query_trace(analysis, &input->selection, options, &result->trace);
	return query_histogram(analysis, &input->selection, options,
			       input->as_oprofile ? HISTOGRAM_INSISTS : HISTOGRAM_CHOOSES,
			       &result->histogram);
}

static int export_profile(const struct export_format *format, struct profile_input *input,
			  const struct query_options *options, const struct file_search *search,
			  const struct export_flags *flags)
{
	scoped(string_list) notes = { 0 };
	scoped(string_list) warnings = { 0 };
	owned(analysis) analysis = NULL;
	scoped(export_result) result = { 0 };
	scoped(output_file) output = { 0 };
	struct error *err = profile_input_load(input, SESSION_STACKS);

	if (err)
		return fail(err, EXIT_FAILURE);
	if (flags->no_command_lines)
		profile_forget_command_lines(input->profile);
	analysis = profile_input_analysis(input, search, &notes);
	err = run_query(format, analysis, input, options, &result)
		      ?: output_file_open(flags->output, &output);
	trust_notes_from(input->profile, analysis_summary(analysis), &warnings);
	vector_for_each(warning, &warnings)
		print_note("%s", *warning);
	print_notes(&notes);
	if (err)
		return fail(err, EXIT_FAILURE);
	if (format->render_stacks)
		format->render_stacks(output.stream, &result.stacks);
	else if (format->render_samples)
		format->render_samples(output.stream, &result.samples, &warnings);
	else if (format->render_trace)
		format->render_trace(output.stream, &result.trace, &warnings);
	else
		format->render_histogram(output.stream, &result.histogram);
	return output_file_finish(&output);
}

static const char *format_of_path(const char *path)
{
	for (size_t i = 0; path && i < ARRAY_SIZE(formats); i++)
		for (const char *const *pattern = formats[i].patterns; *pattern; pattern++)
			if (fnmatch(*pattern, path_base_name(path), FNM_CASEFOLD) == 0)
				return formats[i].name;
	return formats[0].name;
}

/* Folded stacks under such a name would only puzzle whatever opens them. */
static struct error *refuse_foreign_name(const char *path)
{
	static const char *const patterns[] = { "*.svg", "*.png", "*.pdf", "*.json",
						"*.xml", "*.csv", "*.tsv" };

	for (size_t i = 0; path && i < ARRAY_SIZE(patterns); i++)
		if (fnmatch(patterns[i], path, FNM_CASEFOLD) == 0)
			return error_set_remedy(
				error_new("export has no format for %s", patterns[i]),
				"for a flame graph, use -o profile.html; for a table, 'xperf "
				"report --format'; for a timeline, -o profile.trace.json");
	return NULL;
}

static struct error *choose_format(struct export_flags *flags, bool as_oprofile,
				   const char *const *names, int *choice)
{
	const char *implied = as_oprofile ? "gmon" : format_of_path(flags->output);

	TRY(option_choice("--format", flags->format ?: implied, names, choice));

	const struct export_format *format = &formats[*choice];

	if (!flags->format && !as_oprofile && implied == formats[0].name)
		TRY(refuse_foreign_name(flags->output));
	if (as_oprofile && !flags->output && format->render_histogram)
		flags->output = format->usual_file;
	if (flags->threshold && !format->render_histogram)
		return error_new("--threshold goes only with --format=gmon");
	if (!format->is_page)
		TRY(html_flags_refuse(&flags->html));
	if (format->usual_file && (!flags->output || strcmp(flags->output, "-") == 0) &&
	    isatty(STDOUT_FILENO))
		return error_set_remedy(
			error_new("the %s format is not for a terminal", format->name),
			"write it to a file with -o %s", format->usual_file);
	return NULL;
}

static struct error *check_focus(const struct export_format *format,
				 const struct selection *selection)
{
	if (!selection->focus.count || !(format->is_page || format->render_trace))
		return NULL;

	struct error *err = error_new("--focus cannot go with the %s format", format->name);

	error_set_cause(err, "its timeline of threads has no stacks");
	return error_set_remedy(err, "export as folded or pprof, or use 'xperf view --focus'");
}

static int run_export(int argc, const char **argv)
{
	scoped(arguments) arguments = { 0 };
	scoped(export_flags) flags = { 0 };
	struct query_options options = { 0 };
	scoped(file_search) search = { 0 };
	const char *format_names[ARRAY_SIZE(formats) + 1] = { 0 };
	scoped(profile_input) input = { 0 };
	struct poptOption naming[NAMING_TABLE_SIZE];
	struct poptOption html[HTML_TABLE_SIZE];
	const struct poptOption table[] = {
		{ "format", 0, POPT_ARG_STRING, &flags.format, 0,
		  "html, folded, pprof, trace or gmon (by the file's name)", "FORMAT" },
		OPTION_CHOICES(format_names),
		{ "output-file", 'o', POPT_ARG_STRING, &flags.output, 0, "write to this file",
		  "FILE" },
		{ "output-filename", 0, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, &flags.output, 0,
		  NULL, "FILE" },
		{ "session-dir", 'd', POPT_ARG_STRING, &input.session_dir, 0,
		  "where the sessions are (./" DEFAULT_SESSION_DIR ")", "DIR" },
		{ "time", 0, POPT_ARG_STRING, &flags.time, 0, "only these seconds of each run",
		  "FROM:TO" },
		FOCUS_OPTION(&input.selection.focus),
		{ "no-command-lines", 0, POPT_ARG_NONE, &flags.no_command_lines, 0,
		  "leave out command lines, which may hold secrets", NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, html, 0, NULL, NULL },
		{ "threshold", 't', POPT_ARG_STRING, &flags.threshold, 0,
		  "gmon: leave out functions below this share", "PERCENT" },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, naming, 0, NULL, NULL },
		POPT_TABLEEND,
	};
	int format = 0;
	int status;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		format_names[i] = formats[i].name;
	naming_flags_table(&flags.naming, naming);
	html_flags_table(&flags.html, html);
	if (!arguments_parse(&export_command, table, argc, argv, &arguments, &status))
		return status;

	struct error *err = choose_format(&flags, arguments.as_oprofile, format_names, &format);

	/* gprof knows only the addresses of one binary. */
	if (formats[format].render_histogram)
		input.frames = FRAMES_NATIVE;
	err = err ?: naming_flags_apply(&flags.naming, &options, &search);
	err = err ?: option_frames(flags.naming.frames, &input.frames);
	err = err ?: option_threshold(flags.threshold, &options.threshold);
	err = err ?: selection_set_time(&input.selection, flags.time);
	err = err ?: check_focus(&formats[format], &input.selection);
	err = err ?: profile_input_select(&input, &arguments);
	if (err)
		return fail_usage(&export_command, err);
	if (formats[format].is_page)
		return export_html(&input, &options, &search, &flags.html, !flags.no_command_lines,
				   flags.output);
	return export_profile(&formats[format], &input, &options, &search, &flags);
}

const struct command export_command = {
	.name = "export",
	.oprofile_name = "opgprof",
	.summary = "Write a profile as a web page, or for other tools",
	.operands = "[PATH] [event:NAME] [session:NAME] ...",
	.example = "xperf export -o profile.html\n"
		   "xperf export -o profile.pb.gz && pprof -top profile.pb.gz\n"
		   "xperf export --format=folded | flamegraph.pl > flames.svg",
	.run = run_export,
};
