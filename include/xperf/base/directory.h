/* The way to a directory that is to be written in, which may lie in a place shared with others. */
#pragma once

#include "xperf/base/error.h"

/* Opens `path`, making what is missing as mkdir -p does; `made` says whether it was itself missing.
 * For root, a link that another user controls may lead only to where that user could write;
 * only that refusal has a remedy. */
struct error *directory_make(const char *path, int *fd, bool *made);
