#include <fnmatch.h>
#include <unistd.h>

#include "common/export_html.h"
#include "common/option_values.h"
#include "common/output_file.h"
#include "xperf/analyze/trust/trust.h"
#include "xperf/base/text.h"
#include "xperf/oprofile/gmon.h"
#include "xperf/present/export/pprof.h"
#include "xperf/present/render.h"

extern const struct command export_command;

enum format {
	FORMAT_FOLDED,
	FORMAT_PPROF,
	FORMAT_GMON,
	FORMAT_HTML
};

static const char *const format_names[] = { "folded", "pprof", "gmon", "html", NULL };

static const char *const usual_files[] = {
	[FORMAT_PPROF] = "profile.pb.gz",
	[FORMAT_GMON] = "gmon.out",
	[FORMAT_HTML] = "profile.html",
};

struct export_flags {
	const char *format;
	const char *output;
	const char *time;
	const char *threshold;
	struct naming_flags naming;
	struct html_flags html;
};

static void export_flags_clear(struct export_flags *flags)
{
	naming_flags_clear(&flags->naming);
}

/* What is written; only the format's own member is used. */
struct export_result {
	struct stack_listing stacks;
	struct sample_listing samples;
	struct histogram histogram;
};

static void export_result_clear(struct export_result *result)
{
	stack_listing_clear(&result->stacks);
	sample_listing_clear(&result->samples);
	histogram_clear(&result->histogram);
}

static struct error *run_query(int format, const struct profile_input *input,
			       const struct query_options *options, struct export_result *result,
			       struct string_list *notes)
{
	if (format == FORMAT_FOLDED)
		return query_stacks(input->profile, &input->selection, options, &result->stacks,
				    notes);
	if (format == FORMAT_PPROF)
		return query_samples(input->profile, &input->selection, options, &result->samples,
				     notes);
	return query_histogram(input->profile, &input->selection, options,
			       input->as_oprofile ? HISTOGRAM_INSISTS : HISTOGRAM_CHOOSES,
			       &result->histogram, notes);
}

static int export_profile(int format, struct profile_input *input,
			  const struct query_options *options, const char *path)
{
	scoped(string_list) notes = { 0 };
	scoped(string_list) warnings = { 0 };
	scoped(export_result) result = { 0 };
	scoped(output_file) output = { 0 };
	struct error *err = profile_input_load(input, SESSION_STACKS);

	if (err)
		return fail(err, EXIT_FAILURE);
	err = run_query(format, input, options, &result, &notes) ?: output_file_open(path, &output);
	trust_notes(input->profile, &warnings);
	vector_for_each(warning, &warnings)
		print_note("%s", *warning);
	print_notes(&notes);
	if (err)
		return fail(err, EXIT_FAILURE);
	if (format == FORMAT_FOLDED)
		render_folded(output.stream, &result.stacks);
	else if (format == FORMAT_PPROF)
		render_pprof(output.stream, &result.samples, &warnings);
	else
		render_gmon(output.stream, &result.histogram);
	return output_file_finish(&output);
}

static int format_of_path(const char *path)
{
	static const struct {
		const char *pattern;
		enum format format;
	} kinds[] = {
		{ "*.html", FORMAT_HTML },    { "*.htm", FORMAT_HTML },
		{ "*.pprof", FORMAT_PPROF },  { "*.pprof.gz", FORMAT_PPROF },
		{ "*.pb.gz", FORMAT_PPROF },  { "*.pb", FORMAT_PPROF },
		{ "*.prof", FORMAT_PPROF },   { "*.gmon", FORMAT_GMON },
		{ "gmon*.out", FORMAT_GMON },
	};

	for (size_t i = 0; path && i < ARRAY_SIZE(kinds); i++)
		if (fnmatch(kinds[i].pattern, path_base_name(path), FNM_CASEFOLD) == 0)
			return kinds[i].format;
	return FORMAT_FOLDED;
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
				"report --format'");
	return NULL;
}

static struct error *choose_format(struct export_flags *flags, bool as_oprofile, int *format)
{
	*format = as_oprofile ? FORMAT_GMON : format_of_path(flags->output);
	TRY(option_choice("--format", flags->format, format_names, format));
	if (!as_oprofile && !flags->format)
		TRY(refuse_foreign_name(flags->output));
	if (as_oprofile && !flags->output && *format == FORMAT_GMON)
		flags->output = usual_files[FORMAT_GMON];
	if (flags->threshold && *format != FORMAT_GMON)
		return error_new("--threshold goes only with --format=gmon");
	if (*format != FORMAT_HTML)
		TRY(html_flags_refuse(&flags->html));
	if (*format != FORMAT_FOLDED && (!flags->output || strcmp(flags->output, "-") == 0) &&
	    isatty(STDOUT_FILENO))
		return error_set_remedy(
			error_new("the %s format is not for a terminal", format_names[*format]),
			"write it to a file with -o %s", usual_files[*format]);
	return NULL;
}

static int run_export(int argc, const char **argv)
{
	scoped(arguments) arguments = { 0 };
	scoped(export_flags) flags = { 0 };
	scoped(query_options) options = { 0 };
	scoped(profile_input) input = { 0 };
	struct poptOption naming[NAMING_TABLE_SIZE];
	struct poptOption html[HTML_TABLE_SIZE];
	const struct poptOption table[] = {
		{ "format", 0, POPT_ARG_STRING, &flags.format, 0,
		  "html, folded, pprof or gmon (by the file's name)", "FORMAT" },
		OPTION_CHOICES(format_names),
		{ "output-file", 'o', POPT_ARG_STRING, &flags.output, 0, "write to this file",
		  "FILE" },
		{ "output-filename", 0, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, &flags.output, 0,
		  NULL, "FILE" },
		{ "session-dir", 'd', POPT_ARG_STRING, &input.session_dir, 0,
		  "where the sessions are (./" DEFAULT_SESSION_DIR ")", "DIR" },
		{ "time", 0, POPT_ARG_STRING, &flags.time, 0, "only these seconds of each run",
		  "FROM:TO" },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, html, 0, NULL, NULL },
		{ "threshold", 't', POPT_ARG_STRING, &flags.threshold, 0,
		  "gmon: leave out functions below this share", "PERCENT" },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, naming, 0, NULL, NULL },
		POPT_TABLEEND,
	};
	int format;
	int status;

	naming_flags_table(&flags.naming, naming);
	html_flags_table(&flags.html, html);
	if (!arguments_parse(&export_command, table, argc, argv, &arguments, &status))
		return status;

	struct error *err = choose_format(&flags, arguments.as_oprofile, &format);

	err = err ?: naming_flags_apply(&flags.naming, &options);
	err = err ?: option_threshold(flags.threshold, &options.threshold);
	err = err ?: selection_set_time(&input.selection, flags.time);
	err = err ?: profile_input_select(&input, &arguments);
	if (err)
		return fail_usage(&export_command, err);
	if (format == FORMAT_HTML)
		return export_html(&input, &options, &flags.html, flags.output);
	return export_profile(format, &input, &options, flags.output);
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
