/* C++ names with the standard library's types as people write them. */
#pragma once

#include "xperf/base/buffer.h"

/* Rewrites a demangled name without "std::", inline namespaces, ABI tags and default template
 * arguments: "std::vector<int, std::allocator<int> >" becomes "vector<int>". */
void shorten_standard_names(struct buffer *name);
