/* The framing that the journal and the compacted files share; the home of zstd.
 * doc/format.md gives the layout. */
#pragma once

#include "xperf/base/buffer.h"
#include "xperf/base/cursor.h"

#define CHUNK_PAYLOAD_LIMIT (64 * MIB)
#define CHUNK_EXPANSION_LIMIT 64 /* bytes of payload for each that is stored */

enum chunk_type {
	CHUNK_IMAGES = 1,
	CHUNK_CONTEXTS,
	CHUNK_FUNCTIONS,
	CHUNK_STACKS,
	CHUNK_COUNTS,
	CHUNK_COMMIT,
	CHUNK_LINES,
	CHUNK_TASKS,
	CHUNK_TASK_TIMES,
};

/* Collects a file's bytes in memory. All zero is empty. */
struct chunk_writer {
	struct buffer out;
	struct ZSTD_CCtx_s *compressor;
	bool is_temporary; /* so speed matters more than size */
};

void chunk_writer_start_file(struct chunk_writer *writer);
void chunk_writer_put(struct chunk_writer *writer, enum chunk_type type, const void *payload,
		      size_t size);
void chunk_writer_clear(struct chunk_writer *writer);

/* Steps over a file's header. Returns its format version, or 0 if the header is not sound. */
uint32_t chunk_file_version(struct cursor *file);

struct chunk {
	enum chunk_type type;
	struct cursor stored;
	uint32_t payload_size;
};

enum chunk_status {
	CHUNK_VALID,
	CHUNK_CORRUPT, /* stepped over, as far as the next sound header */
	CHUNK_CUT_SHORT,
};

enum chunk_status chunk_next(struct cursor *file, struct chunk *chunk);

/* All zero is ready for use. */
struct chunk_unpacker {
	struct buffer scratch;
	struct ZSTD_DCtx_s *decompressor;
};

/* The payload, until the next call; a failed cursor if it cannot be unpacked. */
struct cursor chunk_unpack(struct chunk_unpacker *unpacker, const struct chunk *chunk);
void chunk_unpacker_clear(struct chunk_unpacker *unpacker);
