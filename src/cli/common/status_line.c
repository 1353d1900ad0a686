#include "status_line.h"

#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "xperf/base/text.h"

#define ERASE_LINE "\r\033[K"
#define USUAL_COLUMNS 80

bool status_line_is_possible(void)
{
	const char *terminal = getenv("TERM");
	pid_t foreground = tcgetpgrp(STDERR_FILENO);

	/* A job in the background must not draw over the shell. */
	return isatty(STDERR_FILENO) && (foreground < 0 || foreground == getpgrp()) && terminal &&
	       strcmp(terminal, "dumb") != 0;
}

/* A line that wrapped could not be erased. No character has fewer bytes than columns. */
static int fitting_bytes(const char *text)
{
	struct winsize window = { 0 };

	ioctl(STDERR_FILENO, TIOCGWINSZ, &window);

	size_t length = strnlen(text, (window.ws_col ?: USUAL_COLUMNS) - 1U);

	while ((text[length] & 0xc0) == 0x80)
		length--;
	return (int)length;
}

void status_line_draw(struct status_line *line, const char *format, ...)
{
	va_list args;

	if (!status_line_is_possible())
		return;
	va_start(args, format);
	autofree char *text = xvasprintf(format, args);
	va_end(args);

	autofree char *safe = text_printable(text);

	fprintf(stderr, ERASE_LINE "%.*s", fitting_bytes(safe), safe);
	line->is_drawn = true;
}

void status_line_erase(struct status_line *line)
{
	if (line->is_drawn)
		fputs(ERASE_LINE, stderr);
	line->is_drawn = false;
}
