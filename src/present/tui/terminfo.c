#include "terminfo.h"

#ifdef HAVE_NCURSES

#include <curses.h>
#include <string.h>
#include <term.h>
#include <unistd.h>

#include "xperf/base/buffer.h"
#include "xperf/base/text.h"

#define OWN_NAME "xperf-ansi"
#define MAGIC 0432 /* of the compiled format, which term(5) describes */
#define ABSENT 0xffff

/* From ECMA-48, with xterm's second screen and 256 colours. Keys are defined in terminal.c. */
static const char *const capabilities[][2] = {
	{ "clear", "\033[H\033[2J" },
	{ "cup", "\033[%i%p1%d;%p2%dH" },
	{ "cr", "\r" },
	{ "el", "\033[K" },
	{ "ed", "\033[J" },
	{ "sgr0", "\033[m" },
	{ "bold", "\033[1m" },
	{ "dim", "\033[2m" },
	{ "smul", "\033[4m" },
	{ "rev", "\033[7m" },
	{ "civis", "\033[?25l" },
	{ "cnorm", "\033[?25h" },
	{ "smam", "\033[?7h" },
	{ "rmam", "\033[?7l" },
	{ "smcup", "\033[?1049h" },
	{ "rmcup", "\033[?1049l" },
	{ "op", "\033[39;49m" },
	{ "setaf", "\033[%?%p1%{8}%<%t3%p1%d%e38;5;%p1%d%;m" },
	{ "setab", "\033[%?%p1%{8}%<%t4%p1%d%e48;5;%p1%d%;m" },
};

static uint64_t number_for(const char *name, bool has_256)
{
	if (strcmp(name, "colors") == 0)
		return has_256 ? 256 : 8;
	if (strcmp(name, "pairs") == 0)
		return 64;
	return strcmp(name, "cols") == 0 ? 80 : strcmp(name, "lines") == 0 ? 24 : ABSENT;
}

static uint64_t add_string(const char *name, struct buffer *table)
{
	size_t offset = table->size;

	for (size_t i = 0; i < ARRAY_SIZE(capabilities); i++)
		if (strcmp(capabilities[i][0], name) == 0)
			buffer_put_string(table, capabilities[i][1]);
	return table->size > offset ? offset : ABSENT;
}

/* ncurses reads a compiled entry from the variable itself if that begins with "hex:". */
static void offer_own_entry(bool has_256)
{
	scoped(buffer) body = { 0 };
	scoped(buffer) table = { 0 };
	scoped(buffer) entry = { 0 };
	size_t counts[3] = { 0 };

	buffer_put_string(&body, OWN_NAME);
	for (const char *const *name = boolnames; *name; name++, counts[0]++)
		buffer_put_u8(&body, strcmp(*name, "am") == 0 || strcmp(*name, "xenl") == 0 ||
					     strcmp(*name, "msgr") == 0);
	if (body.size % 2)
		buffer_put_u8(&body, 0);
	for (const char *const *name = numnames; *name; name++, counts[1]++)
		buffer_put_le(&body, number_for(*name, has_256), 2);
	for (const char *const *name = strnames; *name; name++, counts[2]++)
		buffer_put_le(&body, add_string(*name, &table), 2);

	const size_t header[] = { MAGIC,     sizeof(OWN_NAME), counts[0],
				  counts[1], counts[2],	       table.size };

	for (size_t i = 0; i < ARRAY_SIZE(header); i++)
		buffer_put_le(&entry, header[i], 2);
	buffer_put(&entry, body.bytes, body.size);
	buffer_put(&entry, table.bytes, table.size);

	autofree char *digits = text_hex(entry.bytes, entry.size);
	autofree char *value = xasprintf("hex:%s", digits);

	setenv("TERMINFO", value, true);
}

const char *terminfo_choose(void)
{
	const char *name = getenv("TERM") ?: "";
	int status;

	if (setupterm(name, STDOUT_FILENO, &status) == OK) {
		del_curterm(cur_term);
		return name;
	}
	offer_own_entry(strstr(name, "256") || text_starts_with(name, "xterm-") ||
			getenv("COLORTERM"));
	return OWN_NAME;
}

#endif
