/* A command, and what every command needs: reading its options, and speaking to the user.
 * src/cli/NAME_command.c defines `const struct command NAME_command`, and the build lists it. */
#pragma once

#include "arguments.h"
#include "messages.h"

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
