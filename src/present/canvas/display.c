#include "xperf/present/canvas/display.h"

#include <langinfo.h>
#include <locale.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "xperf/base/text.h"

#define USUAL_WIDTH 80
#define USUAL_HEIGHT 24
#define LEAST_WIDTH 20
#define GREATEST_WIDTH 1000

static bool is_dumb(void)
{
	const char *name = getenv("TERM");

	return !name || !*name || strcmp(name, "dumb") == 0;
}

bool display_allows_colour(void)
{
	const char *refusal = getenv("NO_COLOR");

	return !is_dumb() && !(refusal && *refusal);
}

bool display_measure(int fd, struct display *display)
{
	struct winsize window = { 0 };
	uint64_t width;

	if (!isatty(fd))
		return false;
	ioctl(fd, TIOCGWINSZ, &window);
	if (!text_to_u64(getenv("COLUMNS") ?: "", &width) || !width)
		width = window.ws_col ?: USUAL_WIDTH;
	*display = (struct display){ .width = (int)MIN(MAX(width, LEAST_WIDTH), GREATEST_WIDTH),
				     .height = window.ws_row ?: USUAL_HEIGHT,
				     .is_dumb = is_dumb(),
				     .has_colour = display_allows_colour() };
	return true;
}

/* ssh passes on the name of a locale that the machine may not have. */
bool display_choose_utf8(void)
{
	static const char *const variables[] = { "LC_ALL", "LC_CTYPE", "LANG" };
	const char *name = "";

	for (size_t i = 0; !*name && i < ARRAY_SIZE(variables); i++)
		name = getenv(variables[i]) ?: "";
	if (!setlocale(LC_CTYPE, "") && (strcasestr(name, "UTF-8") || strcasestr(name, "utf8")))
		setlocale(LC_CTYPE, "C.UTF-8");
	return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}
