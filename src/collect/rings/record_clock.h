/* Relates our clock to the one in the kernel's records, where those differ. */
#pragma once

#include "xperf/host/features.h"

/* What to add to CLOCK_MONOTONIC, modulo 2^64. It is measured with a sample of ourselves, and is 0
 * if none comes. */
uint64_t record_clock_offset_ns(const struct kernel_features *features);
