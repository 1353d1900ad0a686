/* The signals that concern a full screen. Most become bytes in a pipe. Those of a crash put the
 * terminal right on their way, as running out of memory does. */
#pragma once

#include <termios.h>

#include "xperf/base/error.h"

/* Call it before ncurses starts, which then installs no handlers of its own. `fd` becomes readable
 * when a signal has come. */
struct error *terminal_signals_begin(int *fd);
void terminal_signals_end(void);

/* What a crash is to restore, and to write to standard output. */
void terminal_signals_set_rescue(const struct termios *modes, const char *text);

/* The next that has come, or 0. */
int terminal_signals_take(void);
/* Does what Ctrl-Z would have done. */
void terminal_signals_stop(void);
