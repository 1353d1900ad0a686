#include "xperf/present/tui/terminal.h"

#ifdef HAVE_NCURSES

#define NCURSES_WIDECHAR 1

#include <curses.h>
#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "terminal_signals.h"
#include "terminfo.h"
#include "xperf/base/buffer.h"
#include "xperf/present/canvas/display.h"
#include "xperf/present/tui/keys.h"

#define ESCAPE_DELAY_MS 25
#define DEFAULT (-1) /* the terminal's own colour */

struct terminal {
	FILE *keyboard;
	SCREEN *screen;
	int signal_fd;
	struct canvas canvas;
	attr_t attributes[STYLE_COUNT];
};

struct look {
	attr_t attributes;
	short foreground;
	short background;
};

/* With 256 colours, with 8, and with none. Text keeps the terminal's colours, or has both of its
 * own, so that it can be read on a light screen and on a dark one. */
static const struct {
	struct look rich;
	struct look basic;
	attr_t plain;
} looks[STYLE_COUNT] = {
#define SAME(attributes, colour)            \
	{ attributes, colour, DEFAULT },    \
	{                                   \
		attributes, colour, DEFAULT \
	}
#define BOXES(style, first, second, basic)                            \
	[style] = { { 0, 16, first }, { 0, COLOR_BLACK, basic }, 0 }, \
	[(style) + 1] = { { 0, 16, second }, { 0, COLOR_BLACK, basic }, 0 }
	[STYLE_PLAIN] = { SAME(0, DEFAULT), 0 },
	[STYLE_DIM] = { { 0, 244, DEFAULT }, { A_DIM, DEFAULT, DEFAULT }, A_DIM },
	[STYLE_BOLD] = { SAME(A_BOLD, DEFAULT), A_BOLD },
	[STYLE_TITLE] = { { 0, 255, 238 }, { A_REVERSE, DEFAULT, DEFAULT }, A_REVERSE },
	[STYLE_ACTIVE] = { { A_BOLD, 231, 31 },
			   { 0, COLOR_BLACK, COLOR_CYAN },
			   A_REVERSE | A_BOLD },
	[STYLE_KEY] = { { A_BOLD, 38, DEFAULT }, { A_BOLD, COLOR_CYAN, DEFAULT }, A_BOLD },
	[STYLE_WARNING] = { { A_BOLD, 172, DEFAULT }, { A_BOLD, COLOR_YELLOW, DEFAULT }, A_BOLD },
	[STYLE_COOL] = { { 0, 67, DEFAULT }, { 0, COLOR_CYAN, DEFAULT }, 0 },
	[STYLE_WARM] = { { 0, 178, DEFAULT }, { 0, COLOR_YELLOW, DEFAULT }, 0 },
	[STYLE_HOT] = { { 0, 166, DEFAULT }, { 0, COLOR_RED, DEFAULT }, 0 },
	[STYLE_MATCH] = { { A_BOLD, 231, 127 },
			  { A_BOLD, COLOR_WHITE, COLOR_MAGENTA },
			  A_UNDERLINE | A_BOLD },
	[STYLE_CURSOR] = { { A_BOLD, 231, 24 }, { A_BOLD, COLOR_WHITE, COLOR_BLUE }, A_REVERSE },
	BOXES(STYLE_BOX_PROGRAM, 215, 216, COLOR_YELLOW),
	BOXES(STYLE_BOX_LIBRARY, 222, 229, COLOR_CYAN),
	BOXES(STYLE_BOX_KERNEL, 210, 217, COLOR_RED),
	BOXES(STYLE_BOX_SCRIPT, 114, 150, COLOR_GREEN),
	BOXES(STYLE_BOX_OTHER, 249, 252, COLOR_WHITE),
};

/* Terminals often send other sequences than their descriptions say, above all over ssh. */
static const struct {
	int code;
	int key;
	const char *sequences[4];
} keys[] = {
	{ KEY_UP, PRESS_UP, { "\033[A", "\033OA" } },
	{ KEY_DOWN, PRESS_DOWN, { "\033[B", "\033OB" } },
	{ KEY_RIGHT, PRESS_RIGHT, { "\033[C", "\033OC" } },
	{ KEY_LEFT, PRESS_LEFT, { "\033[D", "\033OD" } },
	{ KEY_HOME, PRESS_HOME, { "\033[H", "\033OH", "\033[1~", "\033[7~" } },
	{ KEY_END, PRESS_END, { "\033[F", "\033OF", "\033[4~", "\033[8~" } },
	{ KEY_PPAGE, PRESS_PAGE_UP, { "\033[5~" } },
	{ KEY_NPAGE, PRESS_PAGE_DOWN, { "\033[6~" } },
	{ KEY_BTAB, PRESS_BACK_TAB, { "\033[Z" } },
	{ KEY_F(1), PRESS_HELP, { "\033OP" } },
	{ KEY_ENTER, PRESS_ENTER, { "\033OM" } },
	{ '\r', PRESS_ENTER, { NULL } },
	{ KEY_BACKSPACE, PRESS_BACKSPACE, { NULL } },
	{ '\b', PRESS_BACKSPACE, { NULL } },
};

static struct error *explain_dumb(void)
{
	const char *name = getenv("TERM");

	return error_set_cause(error_new("this terminal cannot show a full screen"),
			       name && *name ? "TERM is '%s'" : "TERM is not set", name);
}

struct error *terminal_check(void)
{
	const char *name = getenv("TERM");

	if (!isatty(STDOUT_FILENO))
		return error_set_cause(error_new("a full screen needs a terminal"),
				       "the output goes to a pipe or a file");
	return name && *name && strcmp(name, "dumb") != 0 ? NULL : explain_dumb();
}

static void choose_looks(struct terminal *terminal)
{
	bool has_colour = display_allows_colour() && has_colors() && start_color() == OK &&
			  use_default_colors() == OK && COLOR_PAIRS > STYLE_COUNT;

	for (int style = 0; style < STYLE_COUNT; style++) {
		const struct look *look = COLORS >= 256 ? &looks[style].rich : &looks[style].basic;

		terminal->attributes[style] = looks[style].plain;
		if (has_colour && style != STYLE_PLAIN) {
			init_pair((short)style, look->foreground, look->background);
			terminal->attributes[style] = look->attributes | COLOR_PAIR(style);
		}
	}
}

static void prepare_rescue(const struct termios *modes)
{
	static const char *const names[] = { "sgr0", "cnorm", "rmkx", "rmcup" };
	scoped(buffer) text = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		const char *sequence = tigetstr(names[i]) ?: "";

		/* A delay for old terminals may follow. */
		buffer_put(&text, sequence, strcspn(sequence, "$"));
	}
	terminal_signals_set_rescue(modes, buffer_text(&text));
}

static void fit_to_window(void)
{
	struct winsize size;

	if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, TRUE);
}

static struct error *start_curses(struct terminal *terminal)
{
	struct termios modes;

	tcgetattr(STDOUT_FILENO, &modes);
	terminal->canvas.is_ascii = !display_choose_utf8();
	terminal->screen = newterm(terminfo_choose(), stdout, terminal->keyboard);
	if (!terminal->screen || !tigetstr("cup"))
		return explain_dumb();
	prepare_rescue(&modes);
	cbreak();
	noecho();
	nonl();
	curs_set(0);
	keypad(stdscr, TRUE);
	nodelay(stdscr, TRUE);
	leaveok(stdscr, TRUE);
	typeahead(-1);
	if (!getenv("ESCDELAY"))
		set_escdelay(ESCAPE_DELAY_MS);
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		for (size_t j = 0; j < ARRAY_SIZE(keys[i].sequences) && keys[i].sequences[j]; j++)
			define_key(keys[i].sequences[j], keys[i].code);
	choose_looks(terminal);
	fit_to_window();
	return NULL;
}

struct error *terminal_open(struct terminal **terminal)
{
	TRY(terminal_check());

	FILE *keyboard = isatty(STDIN_FILENO) ? stdin : fopen("/dev/tty", "re");

	if (!keyboard)
		return error_set_cause(error_new("a full screen needs a terminal"),
				       "there is none to read keys from");

	struct terminal *made = xmalloc(sizeof(*made));

	*made = (struct terminal){ .keyboard = keyboard, .signal_fd = -1 };

	struct error *err = terminal_signals_begin(&made->signal_fd) ?: start_curses(made);

	if (err)
		terminal_free(take(made));
	*terminal = made;
	return err;
}

void terminal_free(struct terminal *terminal)
{
	if (!terminal)
		return;
	if (terminal->screen) {
		endwin();
		delscreen(terminal->screen);
	}
	if (terminal->signal_fd >= 0)
		terminal_signals_end();
	if (terminal->keyboard != stdin)
		fclose(terminal->keyboard);
	canvas_clear(&terminal->canvas);
	free(terminal);
}

void terminal_fds(const struct terminal *terminal, struct pollfd fds[TERMINAL_FDS])
{
	fds[0] = (struct pollfd){ .fd = fileno(terminal->keyboard), .events = POLLIN };
	fds[1] = (struct pollfd){ .fd = terminal->signal_fd, .events = POLLIN };
}

/* The sequence of a key that we do not know must not pass for Esc and some letters. */
static bool skip_unknown_sequence(void)
{
	int next = getch();

	if (next != '[' && next != 'O') {
		if (next != ERR)
			ungetch(next);
		return false;
	}
	do
		next = getch();
	while (next != ERR && next < '@');
	return true;
}

/* 0 if there is none. */
static int read_key(void)
{
	for (int code; (code = getch()) != ERR;) {
		for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
			if (keys[i].code == code)
				return keys[i].key;
		if (code && code <= UINT8_MAX && (code != PRESS_ESCAPE || !skip_unknown_sequence()))
			return code;
	}
	return 0;
}

enum terminal_event terminal_read(struct terminal *terminal, int *value)
{
	struct pollfd keyboard = { .fd = fileno(terminal->keyboard) };

	*value = poll(&keyboard, 1, 0) > 0 ? SIGHUP : terminal_signals_take();
	if (*value == SIGTSTP)
		return TERMINAL_SUSPEND;
	if (*value && *value != SIGWINCH && *value != SIGCONT)
		return TERMINAL_END;
	/* A shell may have had the terminal since a SIGSTOP. */
	if (*value == SIGCONT)
		reset_prog_mode();
	if (!*value) {
		*value = read_key();
		if (*value != PRESS_CONTROL('l'))
			return *value ? TERMINAL_KEY : TERMINAL_IDLE;
	}
	fit_to_window();
	return TERMINAL_REDRAW;
}

void terminal_suspend(struct terminal *terminal)
{
	(void)terminal;
	endwin();
	terminal_signals_stop();
	/* In the background, this stops the process again before it draws over the shell. */
	reset_prog_mode();
	refresh();
	fit_to_window();
}

struct canvas *terminal_canvas(struct terminal *terminal)
{
	canvas_resize(&terminal->canvas, COLS, LINES);
	return &terminal->canvas;
}

void terminal_show(struct terminal *terminal)
{
	const struct cell *cell = terminal->canvas.cells;

	erase();
	for (int y = 0; y < terminal->canvas.height; y++) {
		for (int x = 0; x < terminal->canvas.width; x++, cell++) {
			attr_t attributes = terminal->attributes[cell->style];
			cchar_t character;

			if (!cell->code)
				continue;
			setcchar(&character, (wchar_t[]){ (wchar_t)cell->code, 0 }, attributes,
				 (short)PAIR_NUMBER(attributes), NULL);
			mvadd_wch(y, x, &character);
		}
	}
	refresh();
}

#endif
