#include "query_flags.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "option_values.h"
#include "status_line.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"

void search_flags_table(struct search_flags *flags, struct poptOption table[SEARCH_TABLE_SIZE])
{
	const struct poptOption rows[SEARCH_TABLE_SIZE] = {
		{ "image-path", 'p', POPT_ARG_STRING, &flags->image_paths, OPTION_REPEATS,
		  "look here for copies of the binaries", "DIRS" },
		{ "root", 'R', POPT_ARG_STRING, &flags->root, 0,
		  "look for binaries and debug files under this root", "DIR" },
		{ "vmlinux", 0, POPT_ARG_STRING, &flags->vmlinux, 0, "the recorded kernel's file",
		  "FILE" },
		{ "debuginfod", 0, POPT_ARG_NONE, &flags->debuginfod, 0,
		  "fetch missing debug info from $DEBUGINFOD_URLS", NULL },
		{ "show-search", 0, POPT_ARG_NONE, &flags->show_search, 0,
		  "list each place searched for a file", NULL },
		{ "ignore-mtime", 0, POPT_ARG_NONE | POPT_ARGFLAG_DOC_HIDDEN, &flags->ignore_mtime,
		  0, NULL, NULL },
		{ "verbose", 'V', POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, &flags->verbose,
		  OPTION_REPEATS, NULL, NULL },
		POPT_TABLEEND,
	};

	memcpy(table, rows, sizeof(rows));
}

void naming_flags_table(struct naming_flags *flags, struct poptOption table[NAMING_TABLE_SIZE])
{
	const struct poptOption rows[NAMING_TABLE_SIZE - SEARCH_TABLE_SIZE] = {
		STATE_OPTION(&flags->states),
		FRAMES_OPTION(&flags->frames),
		{ "inline", 0, POPT_ARG_NONE, &flags->inlines, 0,
		  "show inlined functions as frames of their own", NULL },
		{ "demangle", 'D', POPT_ARG_STRING, &flags->demangle, 0,
		  "none, normal, or smart for short STL names", "MODE" },
		OPTION_CHOICES(demangle_choices),
		{ "long-filenames", 'f', POPT_ARG_NONE, &flags->full_paths, 0, "show full paths",
		  NULL },
	};

	memcpy(table, rows, sizeof(rows));
	search_flags_table(&flags->search, table + ARRAY_SIZE(rows));
}

static struct error *need_directory(const char *option, const char *path)
{
	return file_is_directory(AT_FDCWD, path)
		       ? NULL
		       : error_new("%s takes a directory, and '%s' is not one", option, path);
}

/* Of OProfile's topics, only the first three, about finding binaries, have a counterpart. */
static struct error *apply_verbose(const struct string_list *lists, struct file_search *search)
{
	static const char *const topics[] = { "all",   "debug", "bfd", "level1",
					      "sfile", "stats", "xml", NULL };
	unsigned chosen = 0;

	TRY(option_choice_set("--verbose", lists, topics, &chosen));
	search->show_search |= chosen & 7;
	return NULL;
}

static void show_fetch_progress(const char *name, uint64_t bytes, uint64_t total)
{
	struct status_line line = { .is_drawn = true };

	if (!name)
		status_line_erase(&line);
	else if (total)
		status_line_draw(&line, "asking debuginfod for %.28s: %.1f of %.1f MiB", name,
				 (double)bytes / MIB, (double)total / MIB);
	else
		status_line_draw(&line, "asking debuginfod for %s", name);
}

struct error *search_flags_apply(const struct search_flags *flags, struct file_search *search)
{
	bool any_exists = false;

	search->root = flags->root;
	search->vmlinux = flags->vmlinux;
	search->debuginfod = flags->debuginfod;
	search->show_search = flags->show_search;
	search->show_progress = status_line_is_possible() ? show_fetch_progress : NULL;
	search->any_mtime = flags->ignore_mtime;
	TRY(apply_verbose(&flags->verbose, search));
	option_words(&flags->image_paths, ',', &search->directories);
	vector_for_each(directory, &search->directories)
		any_exists |= file_is_directory(AT_FDCWD, *directory);
	if (search->directories.count && !any_exists)
		return need_directory("--image-path", search->directories.items[0]);
	vector_for_each(directory, &search->directories)
		if (**directory && !file_is_directory(AT_FDCWD, *directory))
			print_note("--image-path: there is no directory '%s'", *directory);
	if (flags->vmlinux && access(flags->vmlinux, R_OK) != 0)
		return error_from_errno(errno, "--vmlinux cannot read '%s'", flags->vmlinux);
	return flags->root ? need_directory("--root", flags->root) : NULL;
}

struct error *naming_flags_apply(const struct naming_flags *flags, struct query_options *options,
				 struct file_search *search)
{
	options->demangle = DEMANGLE_NORMAL;
	options->inlines = flags->inlines;
	options->full_paths = flags->full_paths;
	TRY(option_states(&flags->states, &options->states));
	TRY(option_demangle(flags->demangle, &options->demangle));
	return search_flags_apply(&flags->search, search);
}

void search_flags_clear(struct search_flags *flags)
{
	string_list_clear(&flags->image_paths);
	string_list_clear(&flags->verbose);
}

void naming_flags_clear(struct naming_flags *flags)
{
	string_list_clear(&flags->states);
	search_flags_clear(&flags->search);
}

struct error *option_states(const struct string_list *lists, struct state_filter *filter)
{
	scoped(string_list) words = { 0 };

	option_words(lists, ',', &words);
	vector_for_each(word, &words)
		TRY(state_filter_add(filter, *word));
	return NULL;
}

const char *const frame_choices[] = {
	[FRAMES_MIXED] = "mixed", [FRAMES_LANGUAGE] = "language", [FRAMES_NATIVE] = "native", NULL
};

struct error *option_frames(const char *text, enum frame_view *view)
{
	int choice = (int)*view;

	TRY(option_choice("--frames", text, frame_choices, &choice));
	*view = choice;
	return NULL;
}

const char *const demangle_choices[] = {
	[DEMANGLE_NONE] = "none", [DEMANGLE_NORMAL] = "normal", [DEMANGLE_SMART] = "smart", NULL
};

struct error *option_demangle(const char *text, enum demangle_mode *mode)
{
	int choice = (int)*mode;

	TRY(option_choice("--demangle", text, demangle_choices, &choice));
	*mode = choice;
	return NULL;
}

const char *const merge_choices[] = { "cpu",	 "tid",	     "tgid", "lib",
				      "library", "unitmask", "all",  NULL };

struct error *option_merge(const struct string_list *lists, unsigned *merge)
{
	static const unsigned meanings[] = { MERGE_CPUS,
					     MERGE_THREADS,
					     MERGE_PROCESSES,
					     MERGE_APPLICATIONS,
					     MERGE_APPLICATIONS,
					     MERGE_UNIT_MASKS,
					     ~0U };
	unsigned chosen = 0;

	TRY(option_choice_set("--merge", lists, merge_choices, &chosen));
	for (size_t i = 0; i < ARRAY_SIZE(meanings); i++)
		if (chosen & 1U << i)
			*merge |= meanings[i];
	return NULL;
}

const char *const sort_choices[] = {
	[SORT_SAMPLE] = "sample", [SORT_IMAGE] = "image",  [SORT_APPLICATION] = "app-name",
	[SORT_SYMBOL] = "symbol", [SORT_SOURCE] = "debug", [SORT_VADDR] = "vma",
	[SORT_KEY_COUNT] = NULL,
};

struct error *option_sort(const struct string_list *lists, struct query_options *options)
{
	bool used[SORT_KEY_COUNT] = { false };
	scoped(string_list) words = { 0 };
	int key = 0;

	option_words(lists, ',', &words);
	vector_for_each(word, &words) {
		TRY(option_choice("--sort", *word, sort_choices, &key));
		if (!used[key])
			options->sort[options->sort_count++] = key;
		used[key] = true;
	}
	return NULL;
}

struct error *option_threshold(const char *text, double *threshold)
{
	return option_percent("--threshold", text, 100, threshold);
}
