/* One line of progress on stderr, drawn over and over. */
#pragma once

#include "xperf/base/macros.h"

/* All zero is empty. */
struct status_line {
	bool is_drawn;
};

/* Whether stderr is a terminal that can take one now. */
bool status_line_is_possible(void);
/* Does nothing if it cannot. The text is made harmless, and cut to the terminal's width. */
void status_line_draw(struct status_line *line, const char *format, ...) PRINTF_LIKE(2, 3);
void status_line_erase(struct status_line *line);
