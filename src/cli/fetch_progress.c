#include "fetch_progress.h"

#include <stdio.h>
#include <unistd.h>

#include "xperf/base/text.h"

static void show_progress(const char *name, uint64_t bytes, uint64_t total)
{
	autofree char *safe = name ? text_printable(name) : NULL;

	fputs("\r\033[K", stderr);
	if (safe)
		fprintf(stderr, "xperf: asking debuginfod for %.28s", safe);
	if (total)
		fprintf(stderr, ": %.1f of %.1f MiB", (double)bytes / MIB, (double)total / MIB);
}

fetch_progress *fetch_progress_on_terminal(void)
{
	return isatty(STDERR_FILENO) ? show_progress : NULL;
}
