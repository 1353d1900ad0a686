/* C++ and Rust names as their authors wrote them. */
#pragma once

#include "xperf/base/alloc.h"

enum demangle_mode {
	DEMANGLE_NONE,
	DEMANGLE_NORMAL,
	DEMANGLE_SMART /* shortens STL names */
};

/* A copy of `name` if it is not mangled. The caller frees the result. */
NEVER_NULL char *demangle(const char *name, enum demangle_mode mode);
