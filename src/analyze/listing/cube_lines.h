/* The source lines of a cube. */
#pragma once

#include "xperf/analyze/listing/cube.h"

/* Fills the files and lines, and each cell's line. Cells must still match the query's picks. */
void cube_add_lines(struct cube *cube);
