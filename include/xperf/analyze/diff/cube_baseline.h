/* Makes two cubes comparable, in the way of `xperf diff`. */
#pragma once

#include "xperf/analyze/listing/cube.h"

/* Gives what is the same code in both the same name, and counts their runs. Fails unless some event
 * is in both. */
struct error *cube_match_baseline(struct cube *cube, struct cube *baseline);
