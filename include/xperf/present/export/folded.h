/* A line for each stack, as flame graph tools read it: "application;root;...;leaf N". */
#pragma once

#include <stdio.h>

#include "xperf/analyze/listing/stack_listing.h"

/* The caller checks the stream for errors. */
void render_folded(FILE *out, const struct stack_listing *listing);
