#include "chunk.h"

#include <zstd.h>

#include "xperf/base/hash.h"
#include "xperf/session/reader.h"

enum {
	CHECKSUM_BYTES = 8,
	FIELD_BYTES = 9, /* type, stored size and payload size */
	SMALLEST_COMPRESSED = 128,
	COMPRESSION_LEVEL = 1,
};

static const uint8_t magic[8] = { 0x89, 'x', 'p', 'e', 'r', 'f', '\r', '\n' };

void chunk_writer_start_file(struct chunk_writer *writer)
{
	writer->out.size = 0;
	buffer_put(&writer->out, magic, sizeof(magic));
	buffer_put_le(&writer->out, SESSION_FORMAT_VERSION, 4);
}

/* Leaves `packed` empty unless compression makes the payload smaller. */
static void compress_payload(struct chunk_writer *writer, const void *payload, size_t size,
			     struct buffer *packed)
{
	if (size < SMALLEST_COMPRESSED)
		return;
	if (!writer->compressor && !(writer->compressor = ZSTD_createCCtx()))
		die_out_of_memory();

	size_t result = ZSTD_compressCCtx(writer->compressor, buffer_extend(packed, size - 1),
					  size - 1, payload, size, COMPRESSION_LEVEL);

	packed->size = ZSTD_isError(result) ? 0 : result;
}

void chunk_writer_put(struct chunk_writer *writer, enum chunk_type type, const void *payload,
		      size_t size)
{
	scoped(buffer) packed = { 0 };
	scoped(buffer) body = { 0 };

	compress_payload(writer, payload, size, &packed);

	size_t stored_size = packed.size ? packed.size : size;

	buffer_put_u8(&body, type);
	buffer_put_le(&body, stored_size, 4);
	buffer_put_le(&body, size, 4);
	buffer_put(&body, packed.size ? packed.bytes : payload, stored_size);
	buffer_put_le(&writer->out, hash_bytes(body.bytes, body.size), CHECKSUM_BYTES);
	buffer_put(&writer->out, body.bytes, body.size);
}

void chunk_writer_clear(struct chunk_writer *writer)
{
	buffer_clear(&writer->out);
	ZSTD_freeCCtx(take(writer->compressor));
}

uint32_t chunk_file_version(struct cursor *file)
{
	const uint8_t *found = cursor_bytes(file, sizeof(magic));
	uint32_t version = cursor_u32(file);

	return found && memcmp(found, magic, sizeof(magic)) == 0 ? version : 0;
}

enum chunk_status chunk_next(struct cursor *file, struct chunk *chunk)
{
	uint64_t checksum = cursor_u64(file);
	const uint8_t *body = file->next;

	chunk->type = cursor_u8(file);

	uint32_t stored_size = cursor_u32(file);

	chunk->payload_size = cursor_u32(file);
	chunk->stored = cursor_part(file, stored_size);
	if (file->failed)
		return CHUNK_CUT_SHORT;
	return hash_bytes(body, (size_t)FIELD_BYTES + stored_size) == checksum ? CHUNK_VALID
									       : CHUNK_CORRUPT;
}

struct cursor chunk_unpack(struct chunk_unpacker *unpacker, const struct chunk *chunk)
{
	size_t size = chunk->payload_size;

	if (size > CHUNK_PAYLOAD_LIMIT)
		return (struct cursor){ .failed = true };
	if (chunk->stored.left == size)
		return chunk->stored;
	if (!unpacker->decompressor && !(unpacker->decompressor = ZSTD_createDCtx()))
		die_out_of_memory();
	unpacker->scratch.size = 0;

	uint8_t *payload = buffer_extend(&unpacker->scratch, size);

	if (ZSTD_decompressDCtx(unpacker->decompressor, payload, size, chunk->stored.next,
				chunk->stored.left) != size)
		return (struct cursor){ .failed = true };
	return cursor_over(payload, size, ORDER_LITTLE);
}

void chunk_unpacker_clear(struct chunk_unpacker *unpacker)
{
	buffer_clear(&unpacker->scratch);
	ZSTD_freeDCtx(take(unpacker->decompressor));
}
