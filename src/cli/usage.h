/* What --help, --usage and --version print, for the name that we were run by. */
#pragma once

#include <stdio.h>

#include "command.h"

/* Unless `whole`, the last rows are only named if that is what it takes to fit a screen. */
void usage_print_help(const struct command *command, const struct poptOption *const *rows,
		      size_t row_count, bool whole, FILE *out);
void usage_print_synopsis(const struct command *command, const struct poptOption *const *rows,
			  size_t row_count, FILE *out);
void usage_print_version(FILE *out);
