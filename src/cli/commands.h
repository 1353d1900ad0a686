/* The list of commands. Only main() uses it, so that no command depends on another. */
#pragma once

#include "common/command.h"

/* NULL if there is none of that name. */
const struct command *command_find(const char *name);
const struct command *command_find_oprofile(const char *oprofile_name);

void command_print_overview(FILE *out);
