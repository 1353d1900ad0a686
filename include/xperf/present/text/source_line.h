/* A line of source, which is no more to be trusted than a name. */
#pragma once

#include "xperf/base/buffer.h"

enum tab_style {
	TABS_KEPT,
	TABS_EXPANDED, /* so that indentation survives a margin of any width */
};

/* Adds the text, made printable but for its tabs. */
void line_source(struct buffer *line, const char *text, enum tab_style tabs);
