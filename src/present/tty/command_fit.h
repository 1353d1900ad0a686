/* Shortens a command line so that what tells it from its like, mostly a file's name, stays. */
#pragma once

#include "xperf/present/canvas/canvas.h"

/* If it is wider than `width`, it loses the directories of its paths, and then its options. It may
 * still be too wide. The caller frees it. */
NEVER_NULL char *command_fit(const struct canvas *canvas, const char *command, int width);
