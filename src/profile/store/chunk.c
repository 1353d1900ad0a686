#include "chunk.h"

#include <zstd.h>

#include "xperf/base/hash.h"
#include "xperf/profile/store/reader.h"

enum {
	FIELD_BYTES = 17, /* type, stored size, payload size and the checksum of what is stored */
	HEADER_BYTES = FIELD_BYTES + 4,
	SMALLEST_COMPRESSED = 128,
	COMPRESSION_LEVEL = 1,
	QUICK_COMPRESSION_LEVEL = -1, /* with no entropy coding of literals */
};

static const uint8_t magic[8] = { 0x89, 'x', 'p', 'e', 'r', 'f', '\r', '\n' };

void chunk_writer_start_file(struct chunk_writer *writer)
{
	writer->out.size = 0;
	buffer_put(&writer->out, magic, sizeof(magic));
	buffer_put_le(&writer->out, SESSION_FORMAT_VERSION, 2);
	buffer_put_le(&writer->out, (uint16_t)~SESSION_FORMAT_VERSION, 2);
}

/* Readers refuse what expands too much, so that a small file cannot take much memory. */
static void pad(struct buffer *packed, size_t payload_size)
{
	size_t least = howmany(payload_size, CHUNK_EXPANSION_LIMIT);

	if (packed->size >= least)
		return;

	size_t padding = least - packed->size;

	buffer_put_le(packed, ZSTD_MAGIC_SKIPPABLE_START, 4);
	buffer_put_le(packed, padding, 4);
	memset(buffer_extend(packed, padding), 0, padding);
}

/* Leaves `packed` empty unless compression makes the payload smaller. */
static void compress_payload(struct chunk_writer *writer, const void *payload, size_t size,
			     struct buffer *packed)
{
	if (size < SMALLEST_COMPRESSED)
		return;
	if (!writer->compressor && !(writer->compressor = ZSTD_createCCtx()))
		die_out_of_memory();

	size_t result = ZSTD_compressCCtx(
		writer->compressor, buffer_extend(packed, size - 1), size - 1, payload, size,
		writer->is_temporary ? QUICK_COMPRESSION_LEVEL : COMPRESSION_LEVEL);

	packed->size = ZSTD_isError(result) ? 0 : result;
	if (packed->size)
		pad(packed, size);
}

void chunk_writer_put(struct chunk_writer *writer, enum chunk_type type, const void *payload,
		      size_t size)
{
	scoped(buffer) packed = { 0 };
	struct buffer *out = &writer->out;

	compress_payload(writer, payload, size, &packed);

	const void *stored = packed.size ? packed.bytes : payload;
	size_t stored_size = packed.size ? packed.size : size;

	buffer_put_u8(out, type);
	buffer_put_le(out, stored_size, 4);
	buffer_put_le(out, size, 4);
	buffer_put_le(out, hash_bytes(stored, stored_size), 8);
	buffer_put_le(out, (uint32_t)hash_bytes(out->bytes + out->size - FIELD_BYTES, FIELD_BYTES),
		      4);
	buffer_put(out, stored, stored_size);
}

void chunk_writer_clear(struct chunk_writer *writer)
{
	buffer_clear(&writer->out);
	ZSTD_freeCCtx(take(writer->compressor));
}

uint32_t chunk_file_version(struct cursor *file)
{
	const uint8_t *found = cursor_bytes(file, sizeof(magic));
	uint16_t version = cursor_u16(file);
	uint16_t complement = cursor_u16(file);

	if (!found || file->failed || memcmp(found, magic, sizeof(magic)) != 0)
		return 0;
	return (version ^ complement) == UINT16_MAX ? version : 0;
}

struct header {
	uint8_t type;
	uint32_t stored_size;
	uint32_t payload_size;
	uint64_t checksum;
};

static bool read_header(struct cursor file, struct header *header)
{
	const uint8_t *fields = file.next;

	header->type = cursor_u8(&file);
	header->stored_size = cursor_u32(&file);
	header->payload_size = cursor_u32(&file);
	header->checksum = cursor_u64(&file);
	return header->type && file.left >= sizeof(uint32_t) &&
	       cursor_u32(&file) == (uint32_t)hash_bytes(fields, FIELD_BYTES);
}

enum chunk_status chunk_next(struct cursor *file, struct chunk *chunk)
{
	struct header header = { 0 };

	if (file->left >= HEADER_BYTES && !read_header(*file, &header)) {
		do
			cursor_u8(file);
		while (file->left && !read_header(*file, &header));
		return CHUNK_CORRUPT;
	}
	cursor_bytes(file, HEADER_BYTES);
	*chunk = (struct chunk){ .type = header.type,
				 .stored = cursor_part(file, header.stored_size),
				 .payload_size = header.payload_size };
	if (file->failed)
		return CHUNK_CUT_SHORT;
	return hash_bytes(chunk->stored.next, chunk->stored.left) == header.checksum
		       ? CHUNK_VALID
		       : CHUNK_CORRUPT;
}

struct cursor chunk_unpack(struct chunk_unpacker *unpacker, const struct chunk *chunk)
{
	size_t size = chunk->payload_size;

	if (size > CHUNK_PAYLOAD_LIMIT ||
	    size > (uint64_t)chunk->stored.left * CHUNK_EXPANSION_LIMIT)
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
