#include "screen.h"

#include <limits.h>
#include <signal.h>

#include "xperf/base/clock.h"

/* Previews that take work wait until the user has paused for this long. */
#define PREVIEW_DELAY_NS (80 * NS_PER_MS)
#define MOST_OTHERS 4

/* Whatever may take long is first drawn as a notice. */
static void compose(struct screen *screen)
{
	struct terminal *terminal = screen->terminal;
	enum browser_effort wanted =
		browser_draw(screen->browser, terminal_canvas(terminal), EFFORT_QUICK);

	if (wanted == EFFORT_PANE) {
		terminal_show(terminal);
		wanted = browser_draw(screen->browser, terminal_canvas(terminal), EFFORT_PANE);
	}
	screen->previews_due_ns =
		wanted == EFFORT_ALL ? clock_monotonic_ns() + PREVIEW_DELAY_NS : 0;
	screen->idle_from_ns = clock_monotonic_ns() + PREVIEW_DELAY_NS;
}

struct error *screen_open(struct screen *screen, struct browser *browser)
{
	*screen = (struct screen){ .browser = browser };
	TRY(terminal_open(&screen->terminal));
	compose(screen);
	terminal_show(screen->terminal);
	return NULL;
}

void screen_clear(struct screen *screen)
{
	terminal_free(take(screen->terminal));
}

void screen_draw(struct screen *screen)
{
	browser_draw(screen->browser, terminal_canvas(screen->terminal), EFFORT_ALL);
	terminal_show(screen->terminal);
	screen->previews_due_ns = 0;
}

/* A burst of keys is shown once, at its end, so that a slow line does not fall behind. */
static enum screen_event take_input(struct screen *screen)
{
	static const enum screen_event answers[] = { [BROWSER_GO_ON] = SCREEN_IDLE,
						     [BROWSER_QUIT] = SCREEN_QUIT,
						     [BROWSER_SAVE] = SCREEN_SAVE,
						     [BROWSER_REFRESH] = SCREEN_REFRESH };
	bool has_changed = false;
	int value;

	for (enum terminal_event event; (event = terminal_read(screen->terminal, &value));) {
		if (event == TERMINAL_END) {
			screen->end_signal = value;
			return SCREEN_QUIT;
		}
		if (event == TERMINAL_SUSPEND)
			return SCREEN_SUSPEND;

		enum browser_request request = event == TERMINAL_KEY
						       ? browser_press(screen->browser, value)
						       : BROWSER_GO_ON;

		if (request != BROWSER_GO_ON)
			return answers[request];
		compose(screen);
		has_changed = true;
	}
	if (has_changed)
		terminal_show(screen->terminal);
	return SCREEN_IDLE;
}

enum screen_event screen_wait(struct screen *screen, const struct pollfd *others, size_t count,
			      uint64_t due_ns)
{
	struct pollfd fds[TERMINAL_FDS + MOST_OTHERS];
	uint64_t now_ns = clock_monotonic_ns();

	terminal_fds(screen->terminal, fds);
	for (size_t i = 0; i < count; i++)
		fds[TERMINAL_FDS + i] = others[i];
	if (screen->previews_due_ns)
		due_ns = MIN(due_ns, screen->previews_due_ns);
	if (screen->idle_from_ns)
		due_ns = MIN(due_ns, screen->idle_from_ns);

	int timeout_ms = due_ns > now_ns ? (int)MIN((due_ns - now_ns) / NS_PER_MS + 1, INT_MAX) : 0;

	if (poll(fds, TERMINAL_FDS + count, timeout_ms) < 0 || fds[0].revents || fds[1].revents)
		return take_input(screen);
	if (screen->previews_due_ns && clock_monotonic_ns() >= screen->previews_due_ns)
		screen_draw(screen);
	else if (screen->idle_from_ns && clock_monotonic_ns() >= screen->idle_from_ns &&
		 !browser_prepare(screen->browser))
		screen->idle_from_ns = 0;
	return SCREEN_IDLE;
}

void screen_suspend(struct screen *screen)
{
	terminal_suspend(screen->terminal);
	screen_draw(screen);
}

int screen_exit_status(const struct screen *screen)
{
	return screen->end_signal && screen->end_signal != SIGINT ? 128 + screen->end_signal : 0;
}
