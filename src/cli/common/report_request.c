#include "report_request.h"

#include <string.h>
#include <unistd.h>

#include "focus_flag.h"
#include "option_values.h"
#include "xperf/base/text.h"
#include "xperf/oprofile/conventions.h"
#include "xperf/present/export/json.h"
#include "xperf/present/export/tsv.h"
#include "xperf/present/text/text.h"

#define TREE_THRESHOLD 1.0

/* The first is the default. */
static const struct report_format formats[] = {
	{ "text", FORMAT_TEXT, render_text },
	{ "tsv", FORMAT_RECORDS, render_tsv },
	{ "json", FORMAT_RECORDS, render_json },
	{ "xml", FORMAT_XML, NULL },
};

/* The words that --format and --by take. Both lists end in NULL. */
struct choices {
	const char *formats[ARRAY_SIZE(formats) + 1];
	const char *groupings[DIMENSION_LIMIT + 1];
	const struct dimension *dimensions[DIMENSION_LIMIT]; /* for each grouping */
};

static struct choices list_choices(void)
{
	struct choices choices = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_SIZE(formats); i++)
		choices.formats[i] = formats[i].name;
	for (size_t i = 0; i < dimension_count; i++) {
		if (dimensions[i].layout == LAYOUT_NONE)
			continue;
		choices.groupings[count] = dimensions[i].name;
		choices.dimensions[count++] = &dimensions[i];
	}
	return choices;
}

static bool parse_flags(const struct command *command, int argc, const char **argv,
			struct report_request *request, int *status)
{
	struct report_flags *flags = &request->flags;
	const struct choices choices = list_choices();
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
		{ "callers", 0, POPT_ARG_NONE, &flags->callers, 0,
		  "with --tree: from the leaves up", NULL },
		FOCUS_OPTION(&request->input.selection.focus),
		{ "by", 0, POPT_ARG_STRING, &flags->by, 0, "process, thread, rank or state",
		  "WHAT" },
		OPTION_CHOICES(choices.groupings),
		{ "spread", 0, POPT_ARG_NONE, &flags->spread, 0,
		  "with --by=thread: least, mean and greatest", NULL },
		{ "metric", 0, POPT_ARG_STRING, &flags->metrics, OPTION_REPEATS,
		  "add a column, such as ipc or 'NAME=FORMULA'", "METRIC" },
		{ "time", 0, POPT_ARG_STRING, &flags->time, 0,
		  "only this part of the run, such as 2:3.5", "FROM:TO" },
		{ "threshold", 't', POPT_ARG_STRING, &flags->threshold, 0,
		  "hide rows under this share (--tree: 1)", "PERCENT" },
		{ "debug-info", 'g', POPT_ARG_NONE, &flags->sources, 0,
		  "show source files and lines", NULL },
		{ "include-symbols", 'i', POPT_ARG_STRING, &flags->included, OPTION_REPEATS,
		  "only these functions", "NAMES" },
		{ "format", 0, POPT_ARG_STRING, &flags->format, 0, "text, tsv, json or xml",
		  "FORMAT" },
		OPTION_CHOICES(choices.formats),
		{ "session-dir", 0, POPT_ARG_STRING, &flags->session_dir, 0,
		  "where the sessions are (./" DEFAULT_SESSION_DIR ")", "DIR" },
		{ "exclude-symbols", 'e', POPT_ARG_STRING, &flags->excluded, OPTION_REPEATS,
		  "leave out these functions", "NAMES" },
		{ "exclude-dependent", 'x', POPT_ARG_NONE, &flags->own_image_only, 0,
		  "leave out libraries and the kernel", NULL },
		{ "merge", 'm', POPT_ARG_STRING, &flags->merge, OPTION_REPEATS,
		  "add up: cpu, tid, tgid, lib, unitmask, all", "LIST" },
		OPTION_CHOICES(merge_choices),
		{ "sort", 's', POPT_ARG_STRING, &flags->sort, OPTION_REPEATS,
		  "by: sample, image, app-name, symbol, debug, vma", "LIST" },
		OPTION_CHOICES(sort_choices),
		{ "reverse-sort", 'r', POPT_ARG_NONE, &flags->reverse, 0, "reverse the order",
		  NULL },
		{ "show-address", 'w', POPT_ARG_NONE, &flags->vaddrs, 0, "show addresses", NULL },
		{ "accumulated", 'a', POPT_ARG_NONE, &flags->accumulated, 0, "show running totals",
		  NULL },
		{ "global-percent", '%', POPT_ARG_NONE, &flags->global_percent, 0,
		  "give nested rows as shares of the total", NULL },
		{ "no-header", 'n', POPT_ARG_NONE, &flags->no_header, 0, "no preamble or titles",
		  NULL },
		{ "xml", 'X', POPT_ARG_NONE, &flags->xml, 0, "the same as --format=xml", NULL },
		{ "output-file", 'o', POPT_ARG_STRING, &flags->output, 0, "write to this file",
		  "FILE" },
		NO_PAGER_OPTION(&flags->no_pager),
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, naming, 0, NULL, NULL },
		POPT_TABLEEND,
	};

	naming_flags_table(&flags->naming, naming);
	return arguments_parse(command, table, argc, argv, &request->arguments, status);
}

static struct error *choose_format(struct report_request *request)
{
	const struct report_flags *flags = &request->flags;
	const struct choices choices = list_choices();
	int choice = 0;

	TRY(option_choice("--format", flags->format ?: (flags->xml ? "xml" : NULL), choices.formats,
			  &choice));
	request->format = &formats[choice];

	enum format_kind format = request->format->kind;

	if (flags->xml && format != FORMAT_XML)
		return error_new("-X cannot go with --format=%s", flags->format);
	if (format != FORMAT_TEXT && flags->accumulated)
		return error_new("-a is only for the text format");
	if (format == FORMAT_XML &&
	    (flags->global_percent || flags->inclusive || flags->tree || flags->by))
		return error_new("XML has no place for -%%, --inclusive, --tree or --by");
	if (flags->metrics.count && (format == FORMAT_XML || request->is_differential))
		return error_set_remedy(
			error_new("%s has no place for --metric",
				  format == FORMAT_XML ? "XML" : "a differential report"),
			"report on one profile, as text, TSV or JSON");
	return NULL;
}

static struct error *choose_grouping(struct report_request *request)
{
	const struct choices choices = list_choices();
	const struct report_flags *flags = &request->flags;
	int choice = 0;

	TRY(option_choice("--by", flags->by, choices.groupings, &choice));
	if (flags->by)
		request->options.by = choices.dimensions[choice];
	if (flags->spread && !(request->options.by && request->options.by->id_of))
		return error_set_remedy(
			error_new("--spread needs threads, processes or ranks to compare"),
			"add --by=thread");
	request->options.spread = flags->spread;
	if (query_layout(&request->options) == LAYOUT_SPREAD &&
	    (flags->details || flags->callgraph || flags->tree))
		return error_set_remedy(error_new("--by=%s%s cannot go with -d, -c or --tree",
						  request->options.by->name,
						  flags->spread ? " --spread" : ""),
					"choose a %s for those, with a word such as %s:3",
					request->options.by->name, request->options.by->tag);
	return NULL;
}

/* An option that makes sense only for functions; NULL if none was given. */
static const char *option_about_functions(const struct report_request *request)
{
	const struct report_flags *flags = &request->flags;

	if (flags->sources || flags->accumulated || flags->vaddrs)
		return flags->sources ? "-g" : flags->accumulated ? "-a" : "-w";
	if (flags->included.count || flags->excluded.count)
		return flags->included.count ? "-i" : "-e";
	return query_sorts_by(&request->options, SORT_VADDR) ? "--sort=vma" : NULL;
}

static struct error *choose_view(struct report_request *request)
{
	const struct report_flags *flags = &request->flags;
	struct query_options *options = &request->options;

	if (flags->details + flags->callgraph + flags->tree > 1)
		return error_new("-d, -c and --tree are different views; choose one");
	if (flags->callers && !flags->tree)
		return error_set_remedy(
			error_new("--callers turns the tree over, so it needs --tree"),
			"add --tree, or use -c for each function's direct callers");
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
	else if (flags->symbols || options->inclusive || options->inlines ||
		 query_layout(options) == LAYOUT_SPREAD || request->format->kind == FORMAT_XML)
		options->view = VIEW_SYMBOLS;
	if (options->view != VIEW_IMAGES)
		return NULL;

	const char *option = option_about_functions(request);

	if (request->arguments.as_oprofile && (option || request->is_differential))
		return error_set_remedy(error_new("%s is meaningless without -l",
						  option ? option : "a differential report"),
					"add -l");
	if (option || options->sources || request->is_differential)
		options->view = VIEW_SYMBOLS;
	return NULL;
}

/* These are harmless, but a script may count on opreport's refusing them. */
static struct error *refuse_as_oprofile(const struct report_request *request)
{
	const struct query_options *options = &request->options;

	if (request->flags.global_percent && options->view == VIEW_SYMBOLS && !options->by &&
	    request->format->kind != FORMAT_XML)
		return error_new("-%% is meaningless with -l alone, which has no nested rows");
	if (request->flags.own_image_only && options->merge & MERGE_APPLICATIONS &&
	    options->merge != ~0U)
		return error_new("--merge=lib is meaningless with -x, which leaves no library");
	return NULL;
}

static void fit_to_format(struct report_request *request)
{
	struct query_options *options = &request->options;
	unsigned kept_apart = options->by ? options->by->merged_by : 0;

	options->global_percent =
		request->flags.global_percent || request->format->kind != FORMAT_TEXT;
	if (request->format->kind == FORMAT_XML) {
		if (options->sort_count)
			print_note("--sort is ignored, since XML is nested by image");
		options->sort_count = 0;
		options->sources = request->flags.sources;
		options->full_paths = true;
		options->vaddrs = true;
	} else if (request->format->kind != FORMAT_TEXT) {
		options->merge |= (MERGE_CPUS | MERGE_PROCESSES) & ~kept_apart;
	} else if (options->view == VIEW_TREE) {
		options->threshold = TREE_THRESHOLD;
	} else if (options->view == VIEW_IMAGES && query_layout(options) == LAYOUT_SECTIONS) {
		/* Sections take the place of applications. */
		options->merge |= MERGE_APPLICATIONS;
	}
}

/* Threads and CPUs get rows of their own there, and a bar must mean the same on every row. */
static void fit_to_tty(struct report_request *request)
{
	struct query_options *options = &request->options;

	options->says_kernel = true;
	if (!options->by)
		options->merge |= MERGE_CPUS | MERGE_THREADS | MERGE_PROCESSES;
	options->global_percent |= options->view == VIEW_IMAGES || options->view == VIEW_ADDRESSES;
}

static struct error *fit_to_differential(struct report_request *request)
{
	struct query_options *options = &request->options;

	if (options->view != VIEW_SYMBOLS || options->inclusive || options->by ||
	    request->format->kind == FORMAT_XML)
		return error_set_remedy(error_new("a differential report cannot go with -c, -d, "
						  "-X, --inclusive, --tree or --by"),
					"use -l alone, or 'xperf diff'");
	request->change_threshold = options->threshold;
	options->threshold = 0;
	/* Two runs hardly ever have the same thread ids. */
	if (!request->arguments.as_oprofile)
		options->merge |= MERGE_CPUS | MERGE_PROCESSES;
	return NULL;
}

static struct error *choose_options(struct report_request *request)
{
	const struct report_flags *flags = &request->flags;
	struct query_options *options = &request->options;

	if (request->arguments.as_oprofile)
		options->conventions = oprofile_conventions;
	options->reverse = flags->reverse;
	TRY(choose_format(request));
	TRY(choose_grouping(request));
	TRY(naming_flags_apply(&flags->naming, options, &request->search));
	TRY(option_frames(flags->naming.frames, &request->input.frames));
	request->old_input.frames = request->input.frames;
	TRY(option_merge(&flags->merge, &options->merge));
	TRY(option_sort(&flags->sort, options));
	if (!request->arguments.as_oprofile) {
		options->sources = query_sorts_by(options, SORT_SOURCE);
		options->vaddrs = query_sorts_by(options, SORT_VADDR);
	}
	TRY(choose_view(request));
	if (request->arguments.as_oprofile)
		TRY(refuse_as_oprofile(request));
	/* A section names its state, so a row for the mark would say nothing more. */
	options->charges_waiters = options->by == DIMENSION(STATE) &&
				   options->view != VIEW_IMAGES && !query_needs_stacks(options);
	request->typed_merge = options->merge;
	request->is_for_tty =
		request->format->kind == FORMAT_TEXT && pager_open(&request->pager, flags->output);
	fit_to_format(request);
	if (request->is_for_tty)
		fit_to_tty(request);
	TRY(option_threshold(flags->threshold, &options->threshold));
	return request->is_differential ? fit_to_differential(request) : NULL;
}

static struct error *begin_input(const struct report_request *request, struct profile_input *input)
{
	const struct report_flags *flags = &request->flags;

	input->session_dir = flags->session_dir;
	input->as_oprofile = request->arguments.as_oprofile;
	input->selection.own_image_only = flags->own_image_only;
	input->selection.from_leaves = flags->callers;
	vector_for_each(list, &flags->included)
		selection_add_symbols(&input->selection.symbols, *list);
	vector_for_each(list, &flags->excluded)
		selection_add_symbols(&input->selection.excluded_symbols, *list);
	return selection_set_time(&input->selection, flags->time);
}

static struct error *bad_braces(const char *problem)
{
	return error_set_remedy(error_new("%s", problem),
				"write two groups, each brace a word of its own: { "
				"session:previous } { session:current }");
}

/* Where the operands have got to in `common { old } { new }`. */
struct braces {
	int opened;
	bool is_inside;
	bool old_has_words;
};

static struct error *add_operand(struct report_request *request, struct braces *braces,
				 const char *word)
{
	bool opens = strcmp(word, "{") == 0 || strcmp(word, "{}") == 0;
	bool closes = strcmp(word, "}") == 0 || strcmp(word, "{}") == 0;

	if (opens || closes) {
		if (opens == braces->is_inside)
			return bad_braces(opens ? "groups cannot be nested"
						: "a '}' closes no group");
		braces->opened += opens;
		braces->is_inside = !closes;
		return NULL;
	}
	if ((*word == '{' || text_ends_with(word, "}")) && access(word, F_OK) != 0)
		return bad_braces("a brace is joined to a word");
	braces->old_has_words |= braces->is_inside && braces->opened == 1;
	if (!braces->is_inside || braces->opened == 1)
		TRY(profile_input_add_word(&request->old_input, word));
	if (!braces->is_inside || braces->opened == 2)
		TRY(profile_input_add_word(&request->input, word));
	return NULL;
}

/* To record and most other commands, -d is --session-dir. */
static void explain_details(int argc, const char **argv)
{
	for (int i = 1; i + 1 < argc; i++)
		if (strcmp(argv[i], "-d") == 0 && holds_sessions(argv[i + 1]))
			print_note("to report, -d means --details; %s is read without it too",
				   argv[i + 1]);
}

static struct error *choose_inputs(struct report_request *request)
{
	struct braces braces = { 0 };

	TRY(begin_input(request, &request->input));
	TRY(begin_input(request, &request->old_input));
	vector_for_each(pattern, &request->input.selection.focus)
		string_list_add(&request->old_input.selection.focus, "%s", *pattern);
	for (size_t i = 0; i < request->arguments.operand_count; i++)
		TRY(add_operand(request, &braces, request->arguments.operands[i]));
	request->is_differential = braces.opened > 0;
	if (braces.is_inside)
		return bad_braces("a '{' is not closed");
	if (request->is_differential && braces.opened != 2)
		return bad_braces("a differential report takes exactly two groups");
	if (request->is_differential && !braces.old_has_words)
		return bad_braces("only the second group may be empty");
	request->old_input.is_quiet =
		!request->old_input.selection.archive && !request->input.selection.archive;
	return NULL;
}

bool report_request_parse(const struct command *command, int argc, const char **argv,
			  struct report_request *request, int *status)
{
	if (!parse_flags(command, argc, argv, request, status))
		return false;
	if (!request->arguments.as_oprofile)
		explain_details(argc, argv);

	struct error *err = choose_inputs(request) ?: choose_options(request);

	if (err)
		*status = fail_usage(command, err);
	return !err;
}

void report_request_clear(struct report_request *request)
{
	string_list_clear(&request->flags.included);
	string_list_clear(&request->flags.excluded);
	string_list_clear(&request->flags.merge);
	string_list_clear(&request->flags.sort);
	string_list_clear(&request->flags.metrics);
	naming_flags_clear(&request->flags.naming);
	file_search_clear(&request->search);
	profile_input_clear(&request->input);
	profile_input_clear(&request->old_input);
	arguments_clear(&request->arguments);
	pager_clear(&request->pager);
}
