#include "commands.h"

#include <stdio.h>
#include <string.h>

#define COMMAND(name) extern const struct command name##_command;
#include "commands.inc"
#undef COMMAND

static const struct command *const commands[] = {
#define COMMAND(name) &name##_command,
#include "commands.inc"
#undef COMMAND
	NULL,
};

const struct command *command_find(const char *name)
{
	for (const struct command *const *command = commands; *command; command++)
		if (strcmp((*command)->name, name) == 0)
			return *command;
	return NULL;
}

const struct command *command_find_oprofile(const char *oprofile_name)
{
	for (const struct command *const *command = commands; *command; command++)
		if ((*command)->oprofile_name &&
		    strcmp((*command)->oprofile_name, oprofile_name) == 0)
			return *command;
	return NULL;
}

void command_print_overview(FILE *out)
{
	fputs("xperf shows where a program's time goes:\n\n"
	      "    xperf record ./app\n"
	      "    xperf report -l\n\n"
	      "Commands:\n",
	      out);
	for (const struct command *const *command = commands; *command; command++)
		if (!command_find_oprofile((*command)->name))
			fprintf(out, "  %-9s %s\n", (*command)->name, (*command)->summary);
	fputs("\n'xperf COMMAND --help' lists a command's options.\n", out);
}
