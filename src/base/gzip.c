#include "xperf/base/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

enum {
	GZIP_WINDOW_BITS = 16 + MAX_WBITS,
	MEMORY_LEVEL = 8,
	PIECE_BYTES = 1 << 16,
};

void gzip_put(struct buffer *out, const void *bytes, size_t size)
{
	z_stream stream = { .next_in = bytes };
	int status = deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
				  MEMORY_LEVEL, Z_DEFAULT_STRATEGY);

	while (status == Z_OK) {
		if (!stream.avail_in) {
			stream.avail_in = MIN(size, (size_t)PIECE_BYTES);
			size -= stream.avail_in;
		}
		stream.next_out = buffer_extend(out, PIECE_BYTES);
		stream.avail_out = PIECE_BYTES;
		status = deflate(&stream, size ? Z_NO_FLUSH : Z_FINISH);
		out->size -= stream.avail_out;
	}
	if (status != Z_STREAM_END)
		die_out_of_memory();
	deflateEnd(&stream);
}
