#include <string.h>
#include <unistd.h>

#include "profile_input.h"
#include "xperf/base/text.h"
#include "xperf/query/trust.h"
#include "xperf/render/render.h"

#define TREE_THRESHOLD 1.0

enum format {
	FORMAT_TEXT,
	FORMAT_TSV,
	FORMAT_JSON
};

struct report_flags {
	int symbols;
	int details;
	int callgraph;
	int inclusive;
	int tree;
	int sources;
	int vaddrs;
	int accumulated;
	int global_percent;
	int own_image_only;
	int reverse;
	int no_header;
	const char *threshold;
	const char *format;
	const char *output;
	const char *session_dir;
	struct string_list included;
	struct string_list excluded;
	struct string_list merge;
	struct string_list sort;
	struct naming_flags naming;
};

static void report_flags_clear(struct report_flags *flags)
{
	string_list_clear(&flags->included);
	string_list_clear(&flags->excluded);
	string_list_clear(&flags->merge);
	string_list_clear(&flags->sort);
	naming_flags_clear(&flags->naming);
}

extern const struct command report_command;

static bool parse_flags(int argc, const char **argv, struct report_flags *flags,
			struct arguments *arguments, int *status)
{
	struct poptOption naming[NAMING_TABLE_SIZE];
	const struct poptOption table[] = {
		{ "symbols", 'l', POPT_ARG_NONE, &flags->symbols, 0, "a row for each function",
		  NULL },
		{ "details", 'd', POPT_ARG_NONE, &flags->details, 0,
		  "a row for each sampled address too", NULL },
		{ "callgraph", 'c', POPT_ARG_NONE, &flags->callgraph, 0,
		  "each function with its callers and callees", NULL },
		{ "inclusive", 0, POPT_ARG_NONE, &flags->inclusive, 0,
		  "count the samples in and below each function", NULL },
		{ "tree", 0, POPT_ARG_NONE, &flags->tree, 0, "the call tree, from the top down",
		  NULL },
		{ "debug-info", 'g', POPT_ARG_NONE, &flags->sources, 0,
		  "show source files and lines", NULL },
		{ "show-address", 'w', POPT_ARG_NONE, &flags->vaddrs, 0, "show addresses", NULL },
		{ "accumulated", 'a', POPT_ARG_NONE, &flags->accumulated, 0, "show running totals",
		  NULL },
		{ "global-percent", '%', POPT_ARG_NONE, &flags->global_percent, 0,
		  "give nested rows as shares of the total", NULL },
		{ "threshold", 't', POPT_ARG_STRING, &flags->threshold, 0,
		  "hide rows under this share (--tree: 1)", "PERCENT" },
		{ "include-symbols", 'i', POPT_ARG_STRING, &flags->included, OPTION_REPEATS,
		  "only these functions", "NAMES" },
		{ "exclude-symbols", 'e', POPT_ARG_STRING, &flags->excluded, OPTION_REPEATS,
		  "leave out these functions", "NAMES" },
		{ "exclude-dependent", 'x', POPT_ARG_NONE, &flags->own_image_only, 0,
		  "leave out libraries and the kernel", NULL },
		{ "merge", 'm', POPT_ARG_STRING, &flags->merge, OPTION_REPEATS,
		  "add up: cpu, tid, tgid, lib, unitmask, all", "LIST" },
		{ "sort", 's', POPT_ARG_STRING, &flags->sort, OPTION_REPEATS,
		  "by: sample, image, app-name, symbol, debug, vma", "LIST" },
		{ "reverse-sort", 'r', POPT_ARG_NONE, &flags->reverse, 0, "reverse the order",
		  NULL },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, naming, 0, NULL, NULL },
		{ "no-header", 'n', POPT_ARG_NONE, &flags->no_header, 0, "no preamble or titles",
		  NULL },
		{ "format", 0, POPT_ARG_STRING, &flags->format, 0, "text, tsv or json", "FORMAT" },
		{ "output-file", 'o', POPT_ARG_STRING, &flags->output, 0, "write to this file",
		  "FILE" },
		{ "session-dir", 0, POPT_ARG_STRING, &flags->session_dir, 0,
		  "where the sessions are (./" DEFAULT_SESSION_DIR ")", "DIR" },
		POPT_TABLEEND,
	};

	naming_flags_table(&flags->naming, naming);
	return arguments_parse(&report_command, table, argc, argv, arguments, status);
}

/* An option that makes sense only for functions asks for them. */
static struct error *choose_view(const struct report_flags *flags, struct query_options *options)
{
	if (flags->details + flags->callgraph + flags->tree > 1)
		return error_new("-d, -c and --tree are different views; choose one");
	if (flags->details && flags->inclusive)
		return error_new("-d cannot go with --inclusive");
	if (flags->tree && flags->accumulated)
		return error_new("-a cannot go with --tree");
	options->inclusive = flags->inclusive || flags->tree;
	options->accumulated = flags->accumulated;
	options->sources |= flags->sources;
	options->vaddrs |= flags->vaddrs || flags->details;
	if (flags->details)
		options->view = VIEW_ADDRESSES;
	else if (flags->callgraph)
		options->view = VIEW_CALLS;
	else if (flags->tree)
		options->view = VIEW_TREE;
	else if (flags->symbols || options->inclusive || options->inlines || options->sources ||
		 options->vaddrs || options->accumulated || flags->included.count ||
		 flags->excluded.count)
		options->view = VIEW_SYMBOLS;
	return NULL;
}

static struct error *choose_options(const struct report_flags *flags, int *format,
				    struct query_options *options)
{
	static const char *const formats[] = {
		[FORMAT_TEXT] = "text", [FORMAT_TSV] = "tsv", [FORMAT_JSON] = "json", NULL
	};

	TRY(option_choice("--format", flags->format, formats, format));
	TRY(naming_flags_apply(&flags->naming, options));
	TRY(option_merge(&flags->merge, &options->merge));
	TRY(option_sort(&flags->sort, options));
	options->reverse = flags->reverse;
	TRY(choose_view(flags, options));
	options->global_percent = flags->global_percent || *format != FORMAT_TEXT;
	if (*format != FORMAT_TEXT && flags->accumulated)
		return error_new("-a is only for the text format");
	if (*format != FORMAT_TEXT)
		options->merge |= MERGE_CPUS | MERGE_PROCESSES;
	else if (flags->tree)
		options->threshold = TREE_THRESHOLD;
	return option_threshold(flags->threshold, &options->threshold);
}

static struct error *choose_input(const struct report_flags *flags,
				  const struct arguments *arguments, struct profile_input *input)
{
	input->session_dir = flags->session_dir;
	input->selection.own_image_only = flags->own_image_only;
	vector_for_each(list, &flags->included)
		selection_add_symbols(&input->selection.symbols, *list);
	vector_for_each(list, &flags->excluded)
		selection_add_symbols(&input->selection.excluded_symbols, *list);
	return profile_input_select(input, arguments);
}

/* So that nobody takes last week's profile for today's. */
static void name_input(const struct profile_input *input)
{
	const struct recording *first = input->profile->description.recordings.items;
	size_t count = input->profile->description.recordings.count;

	if (input->paths.count > 1)
		print_note("adding up %zu sessions, from %s to %s", input->paths.count,
			   input->paths.items[0], *vector_last(&input->paths));
	else if (count > 1)
		print_note("%s: %zu recordings added up, from '%.100s' to '%.100s'",
			   input->paths.items[0], count, first->command, first[count - 1].command);
	else if (first)
		print_note("%s: %.200s", input->paths.items[0], first->command);
}

static int report(const struct report_flags *flags, enum format format,
		  const struct query_options *options, struct profile_input *input)
{
	scoped(string_list) notes = { 0 };
	scoped(table) table = { 0 };
	FILE *out = NULL;
	struct error *err = profile_input_load(input, query_needs_stacks(options) ? SESSION_STACKS
										  : SESSION_LEAVES);

	if (err)
		return fail(err, EXIT_FAILURE);
	if (format == FORMAT_TEXT && !flags->no_header)
		name_input(input);
	trust_notes(input->profile, &notes);
	err = query_table(input->profile, &input->selection, options, &table, &notes)
		      ?: output_open(flags->output, &out);

	/* On a terminal they would scroll away; into a pipe, we may not live to the end. */
	bool notes_last = !err && isatty(fileno(out));

	if (!notes_last)
		vector_for_each(note, &notes)
			print_note("%s", *note);
	if (err)
		return fail(err, EXIT_FAILURE);
	if (format == FORMAT_TEXT)
		render_text(out, &table, !flags->no_header);
	else if (format == FORMAT_TSV)
		render_tsv(out, &table, !flags->no_header);
	else
		render_json(out, &table, &input->paths, &notes);
	if (notes_last)
		print_notes(&notes);
	return finish_output(out, flags->output ? flags->output : "the report");
}

static int run_report(int argc, const char **argv)
{
	scoped(arguments) arguments = { 0 };
	scoped(report_flags) flags = { 0 };
	scoped(query_options) options = { 0 };
	scoped(profile_input) input = { 0 };
	int format = FORMAT_TEXT;
	int status;

	if (!parse_flags(argc, argv, &flags, &arguments, &status))
		return status;

	struct error *err = choose_options(&flags, &format, &options)
				    ?: choose_input(&flags, &arguments, &input);

	return err ? fail_usage(&report_command, err) : report(&flags, format, &options, &input);
}

const struct command report_command = {
	.name = "report",
	.summary = "Show where the samples fell",
	.operands = "[PATH] [event:NAME] [session:NAME] ...",
	.example = "xperf report           # by application and image\n"
		   "xperf report -l -t 1   # functions with at least 1%\n"
		   "xperf report --tree    # the call tree, after 'xperf record -g'",
	.run = run_report,
};
