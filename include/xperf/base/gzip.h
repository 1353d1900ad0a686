/* The gzip format, for exports; the home of zlib's compressor. */
#pragma once

#include "xperf/base/buffer.h"

/* Appends one whole gzip member, with no name or time in it. */
void gzip_put(struct buffer *out, const void *bytes, size_t size);
