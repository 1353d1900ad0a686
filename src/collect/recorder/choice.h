/* Which source a recording gets: perf_event or, where that is not to be had, ptrace. */
#pragma once

#include "xperf/collect/recorder/source.h"

/* As a source's open(). */
struct error *open_chosen_source(const struct recorder_options *options, struct string_list *notes,
				 struct source **source);
