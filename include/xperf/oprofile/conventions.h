/* The order, thresholds, titles and refusals of opreport and opannotate. */
#pragma once

#include "xperf/analyze/query/options.h"

extern const struct conventions oprofile_conventions;
