/* Reads a command's options and operands. */
#pragma once

#include <popt.h>

#include "xperf/base/string_list.h"

struct command;

/* Owns what parsing allocates, the strings stored through the table included. */
struct arguments {
	const char **operands; /* NULL-terminated */
	size_t operand_count;
	bool as_oprofile; /* run by its OProfile name, whose defaults and output apply */
	struct string_list storage;
};

/* Marks a row of a popt table whose `arg` is a `struct string_list *` that gets every value. */
#define OPTION_REPEATS 1
/* The same, with OPTION_CHOICES below it. If the next word is not one of those, it is left for the
 * command line, and the value is "all". */
#define OPTION_MAY_STAND_ALONE 2
/* A row that offers completion the values of the option above it: what option_choice() is given. */
#define OPTION_CHOICES(choices)                                    \
	{                                                          \
		.argInfo = POPT_ARG_ARGV, .arg = (void *)(choices) \
	}

/* Fills the table's targets: an int for POPT_ARG_NONE, and for POPT_ARG_STRING a `const char *` or,
 * with `val` OPTION_REPEATS, a list. Numbers are taken as strings, since popt reads "010" as 8.
 * Adds --help, --usage, --list-options and --version. --help describes as many rows as fit a screen
 * and only names the rest, so the most useful come first. Returns false, with the exit status, if
 * the command is over. */
bool arguments_parse(const struct command *command, const struct poptOption *table, int argc,
		     const char **argv, struct arguments *arguments, int *status);
void arguments_clear(struct arguments *arguments);
