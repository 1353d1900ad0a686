/* The user's terminal, taken over for a full screen; the home of ncurses. It is given back when the
 * process is suspended, and also if it crashes. There is only one at a time. */
#pragma once

#include <poll.h>

#include "xperf/base/error.h"
#include "xperf/present/canvas/canvas.h"

struct terminal;

/* Why there can be no full screen here, or NULL. The caller adds the remedy. */
struct error *terminal_check(void);
/* Sets LC_CTYPE, and handles signals until it is freed. */
struct error *terminal_open(struct terminal **terminal);
void terminal_free(struct terminal *terminal); /* accepts NULL */

#define TERMINAL_FDS 2
/* What to poll for before terminal_read(). */
void terminal_fds(const struct terminal *terminal, struct pollfd fds[TERMINAL_FDS]);

enum terminal_event {
	TERMINAL_IDLE,
	TERMINAL_KEY, /* `value` is as in keys.h */
	TERMINAL_REDRAW,
	TERMINAL_SUSPEND, /* answer with terminal_suspend() */
	TERMINAL_END, /* `value` is the signal */
};

/* Never blocks. */
enum terminal_event terminal_read(struct terminal *terminal, int *value);
/* Stops the process, and returns when it goes on. */
void terminal_suspend(struct terminal *terminal);

/* A blank canvas of the terminal's size, which the next call shows. */
struct canvas *terminal_canvas(struct terminal *terminal);
void terminal_show(struct terminal *terminal);
