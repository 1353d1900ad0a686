/* What every command shares: reading its options, and speaking to the user.
 * src/cli/NAME_command.c defines `const struct command NAME_command`, and the build lists it. */
#pragma once

#include <popt.h>

#include "xperf/base/string_list.h"

enum {
	EXIT_USAGE = 2,
	EXIT_XPERF_FAILED = 125, /* from commands that pass on their child's status */
};

struct command {
	const char *name;
	const char *oprofile_name; /* of the link that runs it as OProfile's tool; may be NULL */
	const char *summary; /* one line, for `xperf --help` */
	const char *operands; /* what follows the options in the synopsis */
	const char *example; /* opens --help; may have several lines */
	bool runs_command; /* options end at the first operand, and bad usage exits 125 */
	/* NULL-terminated, or NULL if long options may not be abbreviated. These are the ones that
	 * OProfile has; they win over the others, so that no new option breaks an old script. */
	const char *const *abbreviated_first;
	/* argv[0] is one of its names. Returns the exit status. */
	int (*run)(int argc, const char **argv);
};

/* NULL if there is none of that name. */
const struct command *command_find(const char *name);
const struct command *command_find_oprofile(const char *oprofile_name);
/* The OProfile name that this process was run by, or NULL. */
const char *oprofile_tool(void);
void command_print_overview(FILE *out);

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

/* These write to stderr, with untrusted text made harmless, behind the name that we were run by. */
void print_note(const char *format, ...) PRINTF_LIKE(1, 2);
void print_notes(struct string_list *notes); /* and empties the list */
/* Both free the error and return the exit status. */
int fail(struct error *err, int status);
int fail_usage(const struct command *command, struct error *err);

/* "xperf WORDS", with --session-dir if that is needed. The caller frees it. */
NEVER_NULL char *suggest_command(const char *words, const char *session_dir);

/* What operf and ocount say on stdout once they have attached. */
void print_stop_hint(const char *activity);

/* Flushes and, unless it is stdout, closes. Returns the exit status. */
int finish_output(FILE *out, const char *name);
