/* Libraries that are loaded only when used: linked, they would slow the start of every command. */
#pragma once

#include "xperf/base/error.h"

struct late_symbol {
	const char *name;
	void *pointer; /* to the function pointer that gets its address */
};

/* The library stays loaded. Not in static builds. */
struct error *late_library_load(const char *soname, const struct late_symbol *symbols,
				size_t count);
