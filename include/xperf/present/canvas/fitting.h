/* Fits names and sentences to the room that a canvas has for them. */
#pragma once

#include "xperf/base/string_list.h"
#include "xperf/present/canvas/canvas.h"

/* Names that each fit the width, and still differ. */
void fit_names(const struct canvas *canvas, const struct string_list *names, int width,
	       struct string_list *fitted);

/* Adds the text as lines no wider than the area, broken at spaces. The first begins with `lead`,
 * and the others with as many spaces. */
void wrap_text(struct area area, const char *lead, const char *text, struct string_list *lines);
