/* The Trace Event format, which Perfetto and the Firefox Profiler read. */
#pragma once

#include <stdio.h>

#include "xperf/analyze/listing/trace.h"

void render_trace_json(FILE *out, const struct trace *trace, const struct string_list *warnings);
