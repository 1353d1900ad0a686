/* Figures as they appear in notes. Results are values, so a call can be an argument to printf. */
#pragma once

#include "xperf/base/macros.h"

struct phrase {
	char text[48];
};

struct phrase phrase_time(uint64_t time_ns); /* "3.2 ms" */
struct phrase phrase_share(uint64_t part, uint64_t whole); /* "12.5%", "under 0.1%" */
struct phrase phrase_count(uint64_t count, const char *noun); /* "1 sample", "2 samples" */
struct phrase phrase_size(uint64_t bytes); /* "512K", as options take it */

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}

/* As printf(), cut to fit. */
PRINTF_LIKE(1, 2) struct phrase phrase_of(const char *format, ...);
