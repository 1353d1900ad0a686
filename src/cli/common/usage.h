/* What --help, --usage and the like print, for the name that we were run by. */
#pragma once

#include <stdio.h>

#include "command.h"

/* Unless `whole`, the last rows are only named if that is what it takes to fit a screen. */
void usage_print_help(const struct command *command, const struct poptOption *const *rows,
		      size_t row_count, bool whole, FILE *out);
void usage_print_synopsis(const struct command *command, const struct poptOption *const *rows,
			  size_t row_count, FILE *out);
/* A line of --list-options, which xperf(1) describes. `choices` may be NULL. */
void usage_list_option(const struct poptOption *row, const char *const *choices, bool is_common,
		       FILE *out);
void usage_print_version(FILE *out);
