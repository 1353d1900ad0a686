/* The browser of `view` and `top`. It takes keys and draws on a canvas, so it knows no terminal.
 * Every figure in it is the result of a query. */
#pragma once

#include "xperf/analyze/query/analysis.h"
#include "xperf/present/canvas/canvas.h"

/* How a recording that is being watched stands. */
struct live_view {
	const char *subject;
	uint64_t elapsed_ns;
	uint64_t lost_samples;
	const char *ending; /* how it ended, in a few words; NULL while it goes on */
	struct string_list output; /* the command's last lines */

	/* The user changes these. */
	uint64_t span_ns; /* how much of the recent past is to be shown; UINT64_MAX for all */
	bool is_paused;
};

/* All is borrowed. The warnings and `live` may change between calls. */
struct browser_input {
	const struct selection *selection;
	const struct query_options *options; /* those that choose names and states */
	const struct string_list *warnings;
	struct live_view *live; /* NULL for a stored profile */
};

struct browser;

NEVER_NULL struct browser *browser_new(const struct browser_input *input);
void browser_free(struct browser *browser); /* accepts NULL */
DEFINE_OWNED(browser)

/* Borrows the analysis, and keeps the user's place. Call it with NULL before the profile changes.
 */
void browser_show(struct browser *browser, struct analysis *analysis);
/* Why the first pane has nothing to show, or NULL. The caller frees it. */
struct error *browser_check(struct browser *browser);

enum browser_request {
	BROWSER_GO_ON,
	BROWSER_QUIT,
	BROWSER_SAVE,
	BROWSER_REFRESH, /* the user has changed the live view */
};

/* A key acts on what was drawn last, so draw after each. */
enum browser_request browser_press(struct browser *browser, int key);

enum browser_effort {
	EFFORT_QUICK, /* leave out what would have to be read from binaries or sources */
	EFFORT_PANE, /* leave out only the previews beside the pane */
	EFFORT_ALL,
};

/* Returns the effort that it would take to draw more, or the one given if nothing is left out. */
enum browser_effort browser_draw(struct browser *browser, struct canvas *canvas,
				 enum browser_effort effort);

/* For when the user pauses: works out one more of the panes that they may go to. Returns false if
 * there was none. */
bool browser_prepare(struct browser *browser);

/* For the bottom row, until the next key. */
void browser_say(struct browser *browser, const char *format, ...) PRINTF_LIKE(2, 3);
