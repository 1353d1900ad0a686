#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "commands.h"
#include "common/pager.h"
#include "common/usage.h"

/* Keeps our own files from becoming descriptors 0 to 2. The plugs refuse reads and writes as a
 * closed descriptor does, and vanish at exec. */
static void plug_closed_descriptors(void)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 &&
		    open("/dev/null", (fd == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC) < 0)
			return;
}

static struct error *explain_unknown_command(const char *word)
{
	static const char *const perf_habits[][2] = { { "stat", "count" },
						      { "list", "help" },
						      { "script", "export" } };
	struct error *err = error_new("'%s' is not a command", word);

	for (size_t i = 0; i < ARRAY_SIZE(perf_habits); i++)
		if (strcmp(word, perf_habits[i][0]) == 0)
			return error_set_remedy(err, "the nearest is 'xperf %s'",
						perf_habits[i][1]);
	return error_set_remedy(
		err, "'xperf --help' lists them; to profile a program, run 'xperf record PROGRAM'");
}

static int run_as_oprofile(const struct command *command, int argc, const char **argv)
{
	argv[0] = command->oprofile_name;
	oprofile_tool_set(command->oprofile_name);
	return command->run(argc, argv);
}

int main(int argc, const char **argv)
{
	const struct command *command = command_find_oprofile(program_invocation_short_name);

	plug_closed_descriptors();
	if (command)
		return run_as_oprofile(command, argc, argv);
	oprofile_tool_set(NULL);
	/* Git's users type it here. */
	if (argc > 1 && strcmp(argv[1], "--no-pager") == 0) {
		pager_refuse();
		argv++;
		argc--;
	}
	if (argc < 2) {
		command_print_overview(stderr);
		return EXIT_USAGE;
	}

	const char *word = argv[1];
	const struct command *topic =
		argc == 3 && strcmp(word, "help") == 0 ? command_find(argv[2]) : NULL;

	if (topic)
		return topic->run(2, (const char *[]){ topic->name, "--help", NULL });
	command = command_find_oprofile(word);
	if (command)
		return run_as_oprofile(command, argc - 1, argv + 1);
	command = command_find(word);
	if (command)
		return command->run(argc - 1, argv + 1);
	if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "-?") == 0)
		command_print_overview(stdout);
	else if (strcmp(word, "--version") == 0 || strcmp(word, "-v") == 0)
		usage_print_version(stdout);
	else
		return fail(explain_unknown_command(word), EXIT_USAGE);
	return finish_output(stdout, "the output");
}
