/* A comparison, fitted to a terminal. */
#pragma once

#include "xperf/present/canvas/display.h"
#include "xperf/present/text/diff.h"

void render_tty_diff(FILE *out, const struct display *display, const struct diff_report *report);
