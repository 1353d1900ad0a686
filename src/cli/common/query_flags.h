/* The options that the commands which read profiles have in common. */
#pragma once

#include "command.h"
#include "xperf/analyze/names/frame_view.h"
#include "xperf/analyze/query/analysis.h"

/* The options that say where binaries and debug files are. */
struct search_flags {
	const char *root;
	const char *vmlinux;
	struct string_list image_paths;
	struct string_list verbose;
	int debuginfod;
	int show_search;
	int ignore_mtime;
};

/* Those, and the options that decide what code is called and which states count. */
struct naming_flags {
	const char *demangle;
	const char *frames; /* for option_frames() */
	struct string_list states;
	int inlines;
	int full_paths;
	struct search_flags search;
};

enum {
	SEARCH_TABLE_SIZE = 8,
	NAMING_TABLE_SIZE = 7 + SEARCH_TABLE_SIZE,
};

/* Each fills a popt table, for a command's own to include. */
void search_flags_table(struct search_flags *flags, struct poptOption table[SEARCH_TABLE_SIZE]);
void naming_flags_table(struct naming_flags *flags, struct poptOption table[NAMING_TABLE_SIZE]);

struct error *search_flags_apply(const struct search_flags *flags, struct file_search *search);
struct error *naming_flags_apply(const struct naming_flags *flags, struct query_options *options,
				 struct file_search *search);

void search_flags_clear(struct search_flags *flags);
void naming_flags_clear(struct naming_flags *flags);

/* The row of --state, which fills a list for option_states(). */
#define STATE_OPTION(list)                                                          \
	{                                                                           \
		"state", 0, POPT_ARG_STRING, (list), OPTION_REPEATS,                \
			"pick or drop states: running,lock or -poll,-sleep", "LIST" \
	}

struct error *option_states(const struct string_list *lists, struct state_filter *filter);

/* The rows of --frames, which fill a text for option_frames(). */
#define FRAMES_OPTION(text)                                                                        \
	{ "frames", 0, POPT_ARG_STRING, (text), 0, "mixed, or only the language's or native ones", \
	  "WHICH" },                                                                               \
		OPTION_CHOICES(frame_choices)

struct error *option_frames(const char *text, enum frame_view *view);

extern const char *const frame_choices[];
extern const char *const demangle_choices[];
extern const char *const merge_choices[];
extern const char *const sort_choices[];

/* These take the values of --demangle, --threshold, every --merge and every --sort. With none,
 * the result is left alone. */
struct error *option_demangle(const char *text, enum demangle_mode *mode);
struct error *option_threshold(const char *text, double *threshold);
struct error *option_merge(const struct string_list *lists, unsigned *merge);
struct error *option_sort(const struct string_list *lists, struct query_options *options);
