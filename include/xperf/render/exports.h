/* The binary formats of other tools. The caller checks the stream for errors. */
#pragma once

#include <stdio.h>

#include "xperf/query/histogram.h"
#include "xperf/query/sample_listing.h"

/* profile.proto, gzipped. The warnings become comments. */
void render_pprof(FILE *out, const struct sample_listing *listing,
		  const struct string_list *warnings);

/* gmon.out, in the binary's word size and byte order, with one unit for each sample. */
void render_gmon(FILE *out, const struct histogram *histogram);
