/* Finds a description of the terminal, also on a machine that has none. */
#pragma once

/* The name to give ncurses: that in TERM if it is known here, and otherwise that of a description
 * which suits nearly every terminal in use. For the second, TERMINFO is set. */
const char *terminfo_choose(void);
