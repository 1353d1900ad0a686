#include "pager.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "command.h"

#define VARIABLE "XPERF_PAGER"
#define USUAL_PAGER "command -v less >/dev/null && exec less || exec more"
#define LEAST_SHELL_FAILURE 126 /* it could not run the command */

bool pager_open(struct pager *pager, const char *path)
{
	if (oprofile_tool() || (path && strcmp(path, "-") != 0) ||
	    !display_measure(STDOUT_FILENO, &pager->display))
		return false;
	pager->stream = open_memstream(&pager->text, &pager->size);
	if (!pager->stream)
		die_out_of_memory();
	return true;
}

void pager_clear(struct pager *pager)
{
	if (pager->stream)
		fclose(take(pager->stream));
	free(take(pager->text));
}

void pager_refuse(void)
{
	setenv(VARIABLE, "", true);
}

static bool fits_window(const struct pager *pager)
{
	int lines = 0;

	for (size_t i = 0; i < pager->size && lines < pager->display.height; i++)
		lines += pager->text[i] == '\n';
	return lines < pager->display.height;
}

/* NULL for none. */
static const char *choose_command(const struct pager *pager)
{
	const char *command = getenv(VARIABLE) ?: getenv("PAGER");
	pid_t foreground = tcgetpgrp(STDOUT_FILENO);

	/* In the background, a pager would be stopped as it reads a key. */
	if (foreground > 0 && foreground != getpgrp())
		return NULL;
	if (!command)
		return pager->display.is_dumb || fits_window(pager) ? NULL : USUAL_PAGER;
	return *command && strcmp(command, "cat") != 0 ? command : NULL;
}

/* Returns false if it could not be run. */
static bool run_command(const struct pager *pager, const char *command)
{
	/* Quit if all fits, pass colours on, and leave the text on the screen. */
	setenv("LESS", "FRX", false);
	setenv("LV", "-c", false);

	FILE *input = popen(command, "we"); /* NOLINT(cert-env33-c): it is the user's own */

	if (!input)
		return false;
	/* These keys are the pager's now. If they ended us, the shell would fight it for the
	 * terminal. */
	signal(SIGINT, SIG_IGN);
	signal(SIGQUIT, SIG_IGN);
	signal(SIGPIPE, SIG_IGN);
	fwrite(pager->text, 1, pager->size, input);

	int status = pclose(input);

	return status < 0 || !WIFEXITED(status) || WEXITSTATUS(status) < LEAST_SHELL_FAILURE ||
	       WEXITSTATUS(status) > LEAST_SHELL_FAILURE + 1;
}

int pager_show(struct pager *pager, bool is_refused)
{
	if (fclose(take(pager->stream)) != 0)
		die_out_of_memory();

	const char *command = is_refused ? NULL : choose_command(pager);

	if (!command || !run_command(pager, command))
		fwrite(pager->text, 1, pager->size, stdout);
	return finish_output(stdout, "the output");
}
