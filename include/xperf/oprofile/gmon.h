/* The file that gprof reads. The caller checks the stream for errors. */
#pragma once

#include <stdio.h>

#include "xperf/oprofile/histogram.h"

/* gmon.out, in the binary's word size and byte order, with one unit for each sample. */
void render_gmon(FILE *out, const struct histogram *histogram);
