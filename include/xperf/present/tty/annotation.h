/* Annotated code, fitted to a terminal. */
#pragma once

#include <stdio.h>

#include "xperf/analyze/annotate/annotation.h"
#include "xperf/present/canvas/display.h"

/* `notes` is how many will follow it. */
void render_tty_annotation(FILE *out, const struct display *display,
			   const struct annotation *annotation, size_t notes);
