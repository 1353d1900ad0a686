/* `xperf export --format=html`. */
#pragma once

#include "profile_input.h"

struct html_flags {
	const char *baseline;
	int source;
	const char *search_dirs;
	const char *base_dirs;
	struct string_list metrics;
};

enum {
	HTML_TABLE_SIZE = 6
};

/* Fills a popt table, for the command's own to include. */
void html_flags_table(struct html_flags *flags, struct poptOption table[HTML_TABLE_SIZE]);
/* For the other formats: fails if any was given. */
struct error *html_flags_refuse(const struct html_flags *flags);

/* Loads the input, writes the page and returns the exit status. */
int export_html(struct profile_input *input, const struct query_options *options,
		struct file_search *search, const struct html_flags *flags, bool with_command_lines,
		const char *output);
