/* The source that samples CPU time with ptrace, for where perf_event is not to be had. */
#pragma once

#include "xperf/collect/recorder/source.h"

extern const struct source_type ptrace_source;

/* NULL if it can serve these options, as far as they alone tell; else why not. */
struct error *ptrace_source_check(const struct recorder_options *options);
/* The samples a second that it would take of each running thread. */
uint64_t ptrace_source_frequency(const struct recorder_options *options,
				 const struct host_facts *host);
