#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <unistd.h>

#include "common/focus_flag.h"
#include "common/option_values.h"
#include "common/pager.h"
#include "common/profile_input.h"
#include "xperf/analyze/names/frame_view.h"
#include "xperf/analyze/trust/trust.h"
#include "xperf/base/confined.h"
#include "xperf/base/file.h"
#include "xperf/base/phrases.h"
#include "xperf/base/text.h"
#include "xperf/oprofile/annotation.h"
#include "xperf/oprofile/conventions.h"
#include "xperf/present/text/annotation.h"
#include "xperf/present/tty/annotation.h"

extern const struct command annotate_command;

struct annotate_flags {
	int source;
	int assembly;
	int whole_files;
	int exclude_dependent;
	int no_pager;
	const char *syntax;
	const char *threshold;
	const char *time;
	const char *output_dir;
	const char *demangle;
	const char *frames;
	const char *session_dir;
	struct string_list objdump_params;
	struct string_list search_dirs;
	struct string_list base_dirs;
	struct string_list include_files;
	struct string_list exclude_files;
	struct string_list include_symbols;
	struct string_list exclude_symbols;
	struct string_list merge;
	struct string_list states;
	struct string_list metrics;
	struct string_list focus;
	struct search_flags search;
};

static const char *const syntaxes[] = { [SYNTAX_ATT] = "att", [SYNTAX_INTEL] = "intel", NULL };

static void annotate_flags_clear(struct annotate_flags *flags)
{
	string_list_clear(&flags->objdump_params);
	string_list_clear(&flags->search_dirs);
	string_list_clear(&flags->base_dirs);
	string_list_clear(&flags->include_files);
	string_list_clear(&flags->exclude_files);
	string_list_clear(&flags->include_symbols);
	string_list_clear(&flags->exclude_symbols);
	string_list_clear(&flags->merge);
	string_list_clear(&flags->states);
	string_list_clear(&flags->metrics);
	string_list_clear(&flags->focus);
	search_flags_clear(&flags->search);
}

static bool parse_flags(int argc, const char **argv, struct annotate_flags *flags,
			struct arguments *arguments, int *status)
{
	struct poptOption search[SEARCH_TABLE_SIZE];
	const struct poptOption table[] = {
		{ "source", 's', POPT_ARG_NONE, &flags->source, 0, "show source lines", NULL },
		{ "assembly", 'a', POPT_ARG_NONE, &flags->assembly, 0,
		  "show instructions; with -s, under their lines", NULL },
		{ "syntax", 0, POPT_ARG_STRING, &flags->syntax, 0, "att or intel, for x86",
		  "NAME" },
		OPTION_CHOICES(syntaxes),
		{ "threshold", 't', POPT_ARG_STRING, &flags->threshold, 0,
		  "show all that has at least this percentage", "PERCENT" },
		{ "metric", 0, POPT_ARG_STRING, &flags->metrics, OPTION_REPEATS,
		  "add a column, such as ipc or 'NAME=FORMULA'", "METRIC" },
		{ "whole-files", 0, POPT_ARG_NONE, &flags->whole_files, 0,
		  "show whole source files, not functions", NULL },
		{ "output-dir", 'o', POPT_ARG_STRING, &flags->output_dir, 0,
		  "write an annotated copy of each source file", "DIR" },
		{ "search-dirs", 'd', POPT_ARG_STRING, &flags->search_dirs, OPTION_REPEATS,
		  "look here for sources", "DIRS" },
		{ "session-dir", 0, POPT_ARG_STRING, &flags->session_dir, 0,
		  "where the sessions are (./" DEFAULT_SESSION_DIR ")", "DIR" },
		{ NULL, 0, POPT_ARG_INCLUDE_TABLE, search, 0, NULL, NULL },
		{ "time", 0, POPT_ARG_STRING, &flags->time, 0,
		  "only this part of the run, such as 2:3.5", "FROM:TO" },
		FOCUS_OPTION(&flags->focus),
		STATE_OPTION(&flags->states),
		FRAMES_OPTION(&flags->frames),
		{ "base-dirs", 'b', POPT_ARG_STRING, &flags->base_dirs, OPTION_REPEATS,
		  "drop these from a source's path first", "PREFIXES" },
		{ "include-symbols", 'i', POPT_ARG_STRING, &flags->include_symbols, OPTION_REPEATS,
		  "count only these functions", "NAMES" },
		{ "exclude-symbols", 'e', POPT_ARG_STRING, &flags->exclude_symbols, OPTION_REPEATS,
		  "leave out these functions", "NAMES" },
		{ "include-file", 0, POPT_ARG_STRING, &flags->include_files, OPTION_REPEATS,
		  "show only these sources", "GLOBS" },
		{ "exclude-file", 0, POPT_ARG_STRING, &flags->exclude_files, OPTION_REPEATS,
		  "leave out these sources", "GLOBS" },
		{ "exclude-dependent", 'x', POPT_ARG_NONE, &flags->exclude_dependent, 0,
		  "leave out libraries and the kernel", NULL },
		{ "merge", 'm', POPT_ARG_STRING, &flags->merge, OPTION_REPEATS,
		  "add up by cpu, tid, tgid, unitmask or all", "LIST" },
		OPTION_CHOICES(merge_choices),
		{ "demangle", 'D', POPT_ARG_STRING, &flags->demangle, 0,
		  "none, normal, or smart for short STL names", "MODE" },
		OPTION_CHOICES(demangle_choices),
		NO_PAGER_OPTION(&flags->no_pager),
		{ "objdump-params", 0, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN,
		  &flags->objdump_params, OPTION_REPEATS, NULL, NULL },
		POPT_TABLEEND,
	};

	search_flags_table(&flags->search, search);
	return arguments_parse(&annotate_command, table, argc, argv, arguments, status);
}

static struct error *check_flags(const struct annotate_flags *flags, bool as_oprofile)
{
	const char *for_sources = flags->output_dir	       ? "-o"
				  : flags->whole_files	       ? "--whole-files"
				  : flags->include_files.count ? "--include-file"
				  : flags->exclude_files.count ? "--exclude-file"
							       : NULL;

	if (as_oprofile && !flags->source && !flags->assembly)
		return error_new("give --source, --assembly or both");
	if (flags->assembly && for_sources)
		return error_new("%s cannot go with --assembly", for_sources);
	if (flags->metrics.count && (as_oprofile || flags->output_dir))
		return error_set_remedy(error_new("OProfile's layout has no place for --metric"),
					"use 'xperf annotate', with --whole-files in place of -o");
	if (flags->objdump_params.count && !flags->assembly)
		return error_new("--objdump-params needs --assembly");
	if (flags->base_dirs.count && !flags->search_dirs.count)
		return error_new("--base-dirs needs --search-dirs");
	return NULL;
}

static enum annotation_mode choose_mode(const struct annotate_flags *flags, bool as_oprofile)
{
	if (flags->assembly)
		return flags->source ? ANNOTATE_MIXED : ANNOTATE_ASSEMBLY;
	if (as_oprofile || flags->whole_files || flags->output_dir)
		return ANNOTATE_FILES;
	return flags->source ? ANNOTATE_HOT_LINES : ANNOTATE_HOT_CODE;
}

/* objdump is not run, so of its options only the choice of syntax has a meaning. */
static void apply_objdump_params(const struct string_list *lists, int *syntax)
{
	scoped(string_list) words = { 0 };

	option_words(lists, ' ', &words);
	vector_for_each(word, &words) {
		const char *value = text_starts_with(*word, "-M") ? *word + 2 : *word;

		if (text_starts_with(*word, "--disassembler-options"))
			value = strchr(*word, '=') ? strchr(*word, '=') + 1 : "";
		if (*value != '-' && strstr(value, "intel"))
			*syntax = SYNTAX_INTEL;
		else if (text_starts_with(value, "att"))
			*syntax = SYNTAX_ATT;
		else if (*value)
			print_note("objdump is not run, so '%s' has no effect", *word);
	}
}

static struct error *choose_options(const struct annotate_flags *flags, bool as_oprofile,
				    struct annotation_options *options, struct file_search *search)
{
	struct query_options *query = &options->query;
	int syntax = SYNTAX_ATT;

	TRY(check_flags(flags, as_oprofile));
	apply_objdump_params(&flags->objdump_params, &syntax);
	TRY(option_choice("--syntax", flags->syntax, syntaxes, &syntax));
	options->syntax = syntax;
	options->mode = choose_mode(flags, as_oprofile);
	option_words(&flags->include_files, ',', &options->included_files);
	option_words(&flags->exclude_files, ',', &options->excluded_files);
	option_words(&flags->search_dirs, ',', &search->source_directories);
	option_words(&flags->base_dirs, ',', &search->source_prefixes);
	vector_for_each(metric, &flags->metrics)
		string_list_add(&options->metrics, "%s", *metric);
	if (as_oprofile)
		query->conventions = oprofile_conventions;
	query->demangle = DEMANGLE_NORMAL;
	TRY(option_demangle(flags->demangle, &query->demangle));
	TRY(option_threshold(flags->threshold, &query->threshold));
	TRY(option_states(&flags->states, &query->states));
	TRY(option_merge(&flags->merge, &query->merge));
	return search_flags_apply(&flags->search, search);
}

/* Whether a word has to wait for the profile, which tells a binary's name from a function's. */
static bool may_name_code(const char *word)
{
	const char *end = word + strspn(word, "abcdefghijklmnopqrstuvwxyz-");
	autofree char *sessions = xasprintf("%s/samples", word);
	autofree char *archived = xasprintf("%s/var/lib/oprofile", word);
	autofree char *inside = xasprintf("%s/.", word);

	if (!*word || (end[0] == ':' && end[1] != ':'))
		return false;
	if (strchr(word, '/') || *word == '.')
		return access(inside, F_OK) != 0 && access(word, X_OK) != 0;
	return !holds_sessions(word) && access(sessions, F_OK) != 0 && access(archived, F_OK) != 0;
}

static struct error *choose_input(const struct annotate_flags *flags,
				  const struct arguments *arguments, struct profile_input *input,
				  struct string_list *undecided)
{
	input->as_oprofile = arguments->as_oprofile;
	input->session_dir = flags->session_dir;
	input->using_ending = "session-dir";
	input->frames = flags->assembly ? FRAMES_NATIVE : FRAMES_MIXED;
	TRY(option_frames(flags->frames, &input->frames));
	input->selection.own_image_only = flags->exclude_dependent;
	vector_for_each(pattern, &flags->focus)
		string_list_add(&input->selection.focus, "%s", *pattern);
	vector_for_each(list, &flags->include_symbols)
		selection_add_symbols(&input->selection.symbols, *list);
	vector_for_each(list, &flags->exclude_symbols)
		selection_add_symbols(&input->selection.excluded_symbols, *list);
	for (size_t i = 0; i < arguments->operand_count; i++) {
		const char *word = arguments->operands[i];

		if (input->as_oprofile || !may_name_code(word))
			TRY(profile_input_add_word(input, word));
		else if (!profile_input_add_name(input, word))
			string_list_add(undecided, "%s", word);
	}
	/* To record, -d is the session directory, and nobody who gives that one means another. */
	vector_for_each(directory, &flags->search_dirs)
		if (!input->as_oprofile && !input->session_dir && !input->directories.count &&
		    holds_sessions(*directory))
			input->session_dir = *directory;
	return selection_set_time(&input->selection, flags->time);
}

static bool names_image(const struct profile *profile, const char *word)
{
	vector_for_each(image, &profile->images)
		if (fnmatch(path_base_name(word), path_base_name(image->path), 0) == 0)
			return true;
	return false;
}

static struct error *decide_words(const struct string_list *words, struct profile_input *input,
				  struct annotation_options *options)
{
	vector_for_each(word, words)
		if (names_image(input->profile, *word))
			TRY(selection_add_word(&input->selection, *word));
		else
			string_list_add(&options->names, "%s", *word);
	return NULL;
}

static struct error *check_is_no_source(const struct confined *tree, const char *path,
					const struct listing *file)
{
	autoclose int source = file_open_regular(AT_FDCWD, file->found_at, 0);

	if (!confined_holds(tree, path, source))
		return NULL;
	return error_set_remedy(error_new("the annotated copy would replace %s", file->found_at),
				"give -o a directory of its own");
}

static int write_copies(const struct annotation *annotation, const char *directory,
			const char *const *argv, bool is_quiet)
{
	owned(confined) tree = NULL;
	struct error *err = confined_open(directory, &tree);
	size_t written = 0;

	vector_for_each(file, &annotation->listings)
		if (!err && file->found_at)
			err = check_is_no_source(tree, file->name, file);
	vector_for_each(file, &annotation->listings) {
		FILE *out = NULL;

		if (err || !file->found_at || (err = confined_create(tree, file->name, &out)))
			continue;
		render_annotated_copy(out, annotation, file, argv);
		if (finish_output(out, directory) != EXIT_SUCCESS)
			return EXIT_FAILURE;
		written++;
	}
	if (err)
		return fail(err, EXIT_FAILURE);
	if (is_quiet)
		return EXIT_SUCCESS;
	if (!written)
		return fail(error_new("no source could be read, so nothing was written"),
			    EXIT_FAILURE);
	print_note("wrote %s under %s", phrase_count(written, "annotated file").text, directory);
	return EXIT_SUCCESS;
}

static int annotate(struct profile_input *input, struct annotation_options *options,
		    const struct file_search *search, const struct annotate_flags *flags,
		    const char *const *argv)
{
	scoped(pager) pager = { 0 };
	bool is_for_tty = !flags->output_dir && pager_open(&pager, NULL);

	options->query.says_kernel = is_for_tty;
	/* A terminal has no room for a column for each thread. */
	if (is_for_tty)
		options->query.merge |= MERGE_CPUS | MERGE_THREADS | MERGE_PROCESSES;

	scoped(string_list) notes = { 0 };
	owned(analysis) analysis = profile_input_analysis(input, search, &notes);
	scoped(annotation) annotation = { 0 };
	scoped(string_list) warnings = { 0 };
	struct error *err = query_annotation(analysis, &input->selection, options, &annotation);

	frame_view_add_hint(input->profile, input->frames, &notes);
	trust_notes_from(input->profile, analysis_summary(analysis), &warnings);
	if (is_for_tty && !err)
		render_tty_annotation(pager.stream, &pager.display, &annotation,
				      warnings.count + notes.count);

	int status = is_for_tty && !err ? pager_show(&pager, flags->no_pager) : EXIT_SUCCESS;

	print_notes(&warnings);
	print_notes(&notes);
	if (err || is_for_tty)
		return err ? fail(err, EXIT_FAILURE) : status;
	if (flags->output_dir)
		return write_copies(&annotation, flags->output_dir, argv, input->as_oprofile);
	if (input->as_oprofile)
		render_annotation_as_oprofile(stdout, &annotation, argv);
	else
		render_annotation(stdout, &annotation);
	return finish_output(stdout, "the listing");
}

static int run_annotate(int argc, const char **argv)
{
	scoped(arguments) arguments = { 0 };
	scoped(annotate_flags) flags = { 0 };
	scoped(annotation_options) options = { 0 };
	scoped(file_search) search = { 0 };
	scoped(profile_input) input = { 0 };
	scoped(string_list) undecided = { 0 };
	int status;

	if (!parse_flags(argc, argv, &flags, &arguments, &status))
		return status;

	struct error *err = choose_options(&flags, arguments.as_oprofile, &options, &search)
				    ?: choose_input(&flags, &arguments, &input, &undecided);

	if (err)
		return fail_usage(&annotate_command, err);
	err = flags.assembly ? disassembler_check() : NULL;
	err = err ?: profile_input_load(&input, SESSION_LEAVES);
	err = err ?: decide_words(&undecided, &input, &options);
	options.only_hottest = !arguments.as_oprofile && !flags.threshold && !options.names.count &&
			       !flags.include_symbols.count;
	return err ? fail(err, EXIT_FAILURE) : annotate(&input, &options, &search, &flags, argv);
}

const struct command annotate_command = {
	.name = "annotate",
	.oprofile_name = "opannotate",
	.summary = "Show the samples beside source lines or instructions",
	.operands = "[FUNCTION] [PATH] [event:NAME] ...",
	.example = "xperf annotate             # the hot lines of the hottest functions\n"
		   "xperf annotate -sa parse   # one function's lines and instructions",
	.run = run_annotate,
};
