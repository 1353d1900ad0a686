/* Puts calls that follow one another with next to no branching, such as _start to main, on one line
 * of a tree. */
#pragma once

#include "lines.h"

/* A joined line has the figures of its last function, and at most `width` columns. */
void chains_join(struct lines *lines, const struct table *table, int width);
