/* What the user's terminal can show. */
#pragma once

#include "xperf/base/macros.h"

struct display {
	int width;
	int height;
	bool is_dumb; /* it knows no control sequences */
	bool has_colour;
};

/* Returns false if the descriptor is not a terminal's. */
bool display_measure(int fd, struct display *display);
/* By TERM and NO_COLOR. */
bool display_allows_colour(void);
/* Sets LC_CTYPE from the environment, and returns whether that has UTF-8. */
bool display_choose_utf8(void);
