/* In a build without ncurses, no terminal can be opened, so the rest is never called. */
#include "xperf/present/tui/terminal.h"

#ifndef HAVE_NCURSES

struct error *terminal_check(void)
{
	return error_set_cause(error_new("this build has no full screen"),
			       "ncursesw was not found when it was configured");
}

struct error *terminal_open(struct terminal **terminal)
{
	*terminal = NULL;
	return terminal_check();
}

void terminal_free(struct terminal *terminal)
{
	(void)terminal;
}

void terminal_fds(const struct terminal *terminal, struct pollfd fds[TERMINAL_FDS])
{
	(void)terminal;
	(void)fds;
	abort();
}

enum terminal_event terminal_read(struct terminal *terminal, int *value)
{
	(void)terminal;
	(void)value;
	abort();
}

void terminal_suspend(struct terminal *terminal)
{
	(void)terminal;
	abort();
}

struct canvas *terminal_canvas(struct terminal *terminal)
{
	(void)terminal;
	abort();
}

void terminal_show(struct terminal *terminal)
{
	(void)terminal;
	abort();
}

#endif
