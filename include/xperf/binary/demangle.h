/* Functions' names as their languages write them. Each function gives a copy of a name that is not
 * mangled, and the caller frees the result. */
#pragma once

#include "xperf/base/alloc.h"

enum demangle_mode {
	DEMANGLE_NONE,
	DEMANGLE_NORMAL,
	DEMANGLE_SMART /* shortens STL names */
};

/* For every language that can be told from the name alone. */
NEVER_NULL char *demangle(const char *name, enum demangle_mode mode);
NEVER_NULL char *demangle_cpp_or_rust(const char *name, enum demangle_mode mode);

/* Some compilers make names that a C function could have too, such as Ada's "mesh__refine". They
 * also leave a symbol for each package, module or class. These are those of one file. */
struct language_marks;
struct elf_file;
struct debug_search;

NEVER_NULL struct language_marks *language_marks_read(struct elf_file *file,
						      const struct debug_search *search);
void language_marks_free(struct language_marks *marks); /* accepts NULL */

/* Whether marks could make a difference. They take a while to read. */
bool demangle_needs_marks(const char *name);
/* As demangle(), for those languages too. `marks` may be NULL. */
NEVER_NULL char *demangle_with_marks(const char *name, enum demangle_mode mode,
				     const struct language_marks *marks);
