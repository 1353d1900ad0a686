/* A sampling period that keeps step with a program's own cycle sees the same few moments of it
 * again and again. Programs, timers, screens and sound cards use round cycles, so a period is
 * judged by how far it stays from simple ratios with all of those. Pure. */
#pragma once

#include "xperf/base/macros.h"

/* The period itself if it is safe, or else the safest that is at most 6% longer. */
uint64_t period_off_beat(uint64_t period_ns);

/* A round cycle that this period would keep step with, or 0. */
uint64_t period_beats_with(uint64_t period_ns);
