/* A browser on the terminal: the loop that `view` and `top` share. */
#pragma once

#include "xperf/present/tui/browser.h"
#include "xperf/present/tui/terminal.h"

/* All zero is closed. */
struct screen {
	struct terminal *terminal;
	struct browser *browser; /* borrowed */
	uint64_t previews_due_ns; /* 0 if none are missing */
	uint64_t idle_from_ns; /* when to prepare another pane; 0 if all are ready */
	int end_signal; /* that asked us to quit, or 0 */
};

enum screen_event {
	SCREEN_IDLE,
	SCREEN_QUIT,
	SCREEN_SAVE,
	SCREEN_REFRESH,
	SCREEN_SUSPEND, /* answer with screen_suspend() */
};

struct error *screen_open(struct screen *screen, struct browser *browser);
void screen_clear(struct screen *screen); /* gives the terminal back */

/* Draws everything, previews too. */
void screen_draw(struct screen *screen);
/* Waits for the user, for one of up to four other descriptors, or until `due_ns`. Deals with the
 * keys that have come, up to one that the caller must answer. */
enum screen_event screen_wait(struct screen *screen, const struct pollfd *others, size_t count,
			      uint64_t due_ns);
void screen_suspend(struct screen *screen);

/* Ctrl-C is one more way to quit, so it gives 0. */
int screen_exit_status(const struct screen *screen);
