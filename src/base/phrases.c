#include "xperf/base/phrases.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

struct phrase phrase_of(const char *format, ...)
{
	struct phrase result;
	va_list args;

	va_start(args, format);
	vsnprintf(result.text, sizeof(result.text), format, args);
	va_end(args);
	return result;
}

struct phrase phrase_time(uint64_t time_ns)
{
	if (time_ns >= NS_PER_SECOND)
		return phrase_of("%.1f s", (double)time_ns / NS_PER_SECOND);
	return phrase_of("%.*f ms", time_ns < NS_PER_MS ? 2 : 1, (double)time_ns / NS_PER_MS);
}

struct phrase phrase_share(uint64_t part, uint64_t whole)
{
	double percent = percent_of(part, whole);

	return part && percent < 0.1 ? phrase_of("under 0.1%%") : phrase_of("%.1f%%", percent);
}

struct phrase phrase_count(uint64_t count, const char *noun)
{
	return phrase_of("%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

struct phrase phrase_size(uint64_t bytes)
{
	if (bytes % (1024 * MIB) == 0 && bytes)
		return phrase_of("%" PRIu64 "G", bytes / (1024 * MIB));
	if (bytes % MIB == 0)
		return phrase_of("%" PRIu64 "M", bytes / MIB);
	return phrase_of("%" PRIu64 "K", (bytes + KIB - 1) / KIB);
}
