#include "stream.h"

#include <inttypes.h>
#include <zstd.h>

#include "xperf/collect/stream/record.h"
#include "xperf/profile/model/description.h"

#define READ_BYTES (128 * KIB)
/* Large copies of an idle stack shrink by a few thousand. */
#define LARGEST_EXPANSION 10000
#define FREE_EXPANSION_BYTES (64 * MIB)
#define HEADER_BYTES sizeof(struct perf_event_header)

struct window {
	struct buffer bytes;
	size_t used;
};

struct perf_stream {
	const struct perf_input *input;
	uint64_t offset; /* of what is to be read next */
	uint64_t end;
	enum byte_order order;
	struct window stored;
	uint64_t payload_bytes; /* to step over before the next record */
	bool ended;

	/* One zstd stream runs through all the compressed records, and may split what it holds. */
	ZSTD_DStream *zstd;
	ZSTD_inBuffer packed; /* points into `stored` */
	bool has_more_output;
	struct window unpacked;
	uint64_t unpacked_bytes;
};

struct perf_stream *perf_stream_new(const struct perf_input *input, uint64_t start, uint64_t end,
				    enum byte_order order)
{
	struct perf_stream *stream = xmalloc(sizeof(*stream));

	*stream =
		(struct perf_stream){ .input = input, .offset = start, .end = end, .order = order };
	return stream;
}

void perf_stream_free(struct perf_stream *stream)
{
	if (!stream)
		return;
	buffer_clear(&stream->stored.bytes);
	buffer_clear(&stream->unpacked.bytes);
	ZSTD_freeDStream(stream->zstd);
	free(stream);
}

static size_t unused(const struct window *window)
{
	return window->bytes.size - window->used;
}

static void drop_used(struct window *window)
{
	if (window->used)
		memmove(window->bytes.bytes, window->bytes.bytes + window->used, unused(window));
	window->bytes.size -= window->used;
	window->used = 0;
}

enum finding {
	FOUND_RECORD,
	FOUND_PART,
	FOUND_DAMAGE
};

static enum finding take_record(struct window *window, enum byte_order order, struct cursor *record)
{
	if (unused(window) < HEADER_BYTES)
		return FOUND_PART;

	struct cursor rest = cursor_over(window->bytes.bytes + window->used, unused(window), order);
	struct cursor header = rest;

	cursor_bytes(&header, offsetof(struct perf_event_header, size));
	if (cursor_u16(&header) < HEADER_BYTES)
		return FOUND_DAMAGE;
	*record = record_next(&rest);
	window->used += record->left;
	return record->failed ? FOUND_PART : FOUND_RECORD;
}

uint64_t perf_stream_offset(const struct perf_stream *stream)
{
	return stream->offset - unused(&stream->stored);
}

static void end_at_damage(struct perf_stream *stream, const char *what, struct string_list *notes)
{
	note_add(notes,
		 DAMAGED_SOURCE "%s is damaged near byte %" PRIu64 " (%s), so the rest is left out",
		 stream->input->name, perf_stream_offset(stream), what);
	stream->ended = true;
}

static void unpack_more(struct perf_stream *stream, struct string_list *notes)
{
	struct buffer *bytes = &stream->unpacked.bytes;

	if (!stream->zstd && !(stream->zstd = ZSTD_createDStream()))
		die_out_of_memory();
	drop_used(&stream->unpacked);

	ZSTD_outBuffer out = { buffer_extend(bytes, READ_BYTES), READ_BYTES, 0 };
	size_t result = ZSTD_decompressStream(stream->zstd, &out, &stream->packed);

	bytes->size -= out.size - out.pos;
	stream->has_more_output = out.pos == out.size;
	stream->unpacked_bytes += out.pos;
	if (ZSTD_isError(result))
		end_at_damage(stream, "it cannot be decompressed", notes);
	else if (stream->unpacked_bytes > FREE_EXPANSION_BYTES + LARGEST_EXPANSION * stream->offset)
		end_at_damage(stream, "it expands more than any recording does", notes);
}

static struct error *read_more(struct perf_stream *stream, struct string_list *notes)
{
	struct buffer *bytes = &stream->stored.bytes;

	drop_used(&stream->stored);

	size_t kept = bytes->size;

	TRY(perf_input_read(stream->input, stream->offset,
			    MIN(READ_BYTES, stream->end - stream->offset), bytes));
	stream->offset += bytes->size - kept;
	stream->ended = bytes->size == kept;
	if (stream->ended && (kept || stream->payload_bytes || unused(&stream->unpacked) ||
			      (stream->end != TO_THE_END && stream->offset < stream->end)))
		note_add(notes,
			 DAMAGED_SOURCE "%s is truncated at byte %" PRIu64
					"; what comes before was imported",
			 stream->input->name, stream->offset);
	return NULL;
}

/* False for one that only holds others. */
static bool open_record(struct perf_stream *stream, struct cursor record)
{
	uint32_t type = cursor_u32(&record);

	cursor_u32(&record);
	if (type == TOOL_RECORD_TRACING_DATA)
		stream->payload_bytes = roundup((uint64_t)cursor_u32(&record), sizeof(uint64_t));
	else if (type == TOOL_RECORD_AUXTRACE)
		stream->payload_bytes = cursor_u64(&record);
	else if (type == TOOL_RECORD_COMPRESSED2)
		record = cursor_part(&record, cursor_u64(&record));
	if (type != TOOL_RECORD_COMPRESSED && type != TOOL_RECORD_COMPRESSED2)
		return true;
	stream->packed = (ZSTD_inBuffer){ record.next, record.left, 0 };
	return false;
}

static enum finding take_stored(struct perf_stream *stream, struct cursor *record)
{
	size_t skipped = MIN(stream->payload_bytes, unused(&stream->stored));

	stream->stored.used += skipped;
	stream->payload_bytes -= skipped;
	return take_record(&stream->stored, stream->order, record);
}

struct error *perf_stream_next(struct perf_stream *stream, struct cursor *record,
			       struct string_list *notes)
{
	while (!stream->ended) {
		enum finding found = take_record(&stream->unpacked, stream->order, record);

		if (found == FOUND_RECORD)
			return NULL;
		if (found == FOUND_PART &&
		    (stream->packed.pos < stream->packed.size || stream->has_more_output)) {
			unpack_more(stream, notes);
			continue;
		}
		if (found == FOUND_PART)
			found = take_stored(stream, record);
		if (found == FOUND_DAMAGE)
			end_at_damage(stream, "a record has an impossible size", notes);
		else if (found == FOUND_PART)
			TRY(read_more(stream, notes));
		else if (open_record(stream, *record))
			return NULL;
	}
	*record = (struct cursor){ 0 };
	return NULL;
}
