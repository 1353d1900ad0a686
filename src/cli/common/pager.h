/* Output for a terminal, which goes through the user's pager. */
#pragma once

#include <stdio.h>

#include "xperf/present/canvas/display.h"

#define NO_PAGER_OPTION(flag)                                                                    \
	{                                                                                        \
		"no-pager", 0, POPT_ARG_NONE, flag, 0, "on a terminal, do not use a pager", NULL \
	}

/* All zero is empty. */
struct pager {
	struct display display;
	FILE *stream; /* collects the text */
	char *text;
	size_t size;
};

/* Returns false unless output for `path`, which may be NULL, is for a person at a terminal.
 * OProfile's tools never are. */
bool pager_open(struct pager *pager, const char *path);
/* Shows what was written to the stream, and waits for the user. Returns the exit status. */
int pager_show(struct pager *pager, bool is_refused);
void pager_clear(struct pager *pager);

/* For the rest of this process. */
void pager_refuse(void);
