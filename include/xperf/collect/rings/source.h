/* The source that samples with perf_event, through the kernel's ring buffers. */
#pragma once

#include "xperf/collect/recorder/source.h"

extern const struct source_type ring_source;
