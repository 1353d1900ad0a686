/* pprof's format. The caller checks the stream for errors. */
#pragma once

#include <stdio.h>

#include "xperf/analyze/listing/sample_listing.h"

/* profile.proto, gzipped. The warnings become comments. */
void render_pprof(FILE *out, const struct sample_listing *listing,
		  const struct string_list *warnings);
