#include "xperf/stream/record.h"

#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

enum {
	BUILD_ID_FIELD_BYTES = 20
};

void record_sources_add_id(struct record_sources *sources, uint64_t id, uint32_t source,
			   uint32_t cpu)
{
	id_map_put(&sources->ids, id)->number = (uint64_t)cpu << 32 | source;
}

uint32_t record_sources_find(const struct record_sources *sources, uint64_t id)
{
	const struct id_entry *known = id_map_find(&sources->ids, id);

	return known ? (uint32_t)known->number : NO_INDEX;
}

void record_sources_clear(struct record_sources *sources)
{
	vector_clear(&sources->layouts);
	id_map_clear(&sources->ids);
}

struct cursor record_next(struct cursor *stream)
{
	struct cursor header = *stream;

	cursor_bytes(&header, offsetof(struct perf_event_header, size));

	uint16_t size = cursor_u16(&header);

	if (size < sizeof(struct perf_event_header))
		cursor_fail(stream);
	return cursor_part(stream, size);
}

static inline void read_header(struct cursor *bytes, struct record *record)
{
	record->type = cursor_u32(bytes);
	record->misc = cursor_u16(bytes);
	cursor_u16(bytes);
	record->pid = record->tid = record->source = record->cpu = NO_INDEX;
	record->id = record->time_ns = 0;
}

static inline void read_task(struct cursor *bytes, struct record *record)
{
	record->pid = cursor_u32(bytes);
	record->tid = cursor_u32(bytes);
}

/* The fields from TID to CPU, which samples and the trailers of other records have alike. */
static inline void read_identity(uint64_t fields, struct cursor *bytes, struct record *record)
{
	if (fields & PERF_SAMPLE_TID)
		read_task(bytes, record);
	if (fields & PERF_SAMPLE_TIME)
		record->time_ns = cursor_u64(bytes);
	if (fields & PERF_SAMPLE_ADDR)
		cursor_u64(bytes);
	if (fields & PERF_SAMPLE_ID)
		record->id = cursor_u64(bytes);
	if (fields & PERF_SAMPLE_STREAM_ID)
		cursor_u64(bytes);
	if (fields & PERF_SAMPLE_CPU) {
		record->cpu = cursor_u32(bytes);
		cursor_u32(bytes);
	}
}

static inline void read_sample_start(uint64_t fields, struct cursor *bytes, struct record *record)
{
	if (fields & PERF_SAMPLE_IDENTIFIER)
		record->id = cursor_u64(bytes);
	record->sample.ip = fields & PERF_SAMPLE_IP ? cursor_u64(bytes) : 0;
	read_identity(fields, bytes, record);
}

static void read_sample_rest(const struct record_layout *layout, struct cursor *bytes,
			     struct sample_fields *sample)
{
	uint64_t fields = layout->sample_type;

	*sample = (struct sample_fields){ .ip = sample->ip };
	if (fields & PERF_SAMPLE_PERIOD)
		sample->period = cursor_u64(bytes);
	if (fields & PERF_SAMPLE_CALLCHAIN) {
		uint64_t depth = cursor_u64(bytes);

		sample->chain = cursor_part(bytes, MIN(depth, UINT32_MAX) * sizeof(uint64_t));
	}
	if (fields & PERF_SAMPLE_REGS_USER)
		sample->register_abi = cursor_u64(bytes);
	if (sample->register_abi)
		sample->registers = cursor_part(bytes, __builtin_popcountll(layout->register_mask) *
							       sizeof(uint64_t));

	uint64_t copy_size = fields & PERF_SAMPLE_STACK_USER ? cursor_u64(bytes) : 0;

	if (copy_size) {
		struct cursor copy = cursor_part(bytes, copy_size);
		uint64_t valid = cursor_u64(bytes);

		sample->stack = cursor_part(&copy, MIN(valid, copy_size));
	}
}

/* Reads the trailer, and takes it off the end of `bytes`. */
static void read_trailer(const struct record_layout *layout, struct cursor *bytes,
			 struct record *record)
{
	uint64_t fields = layout->sample_id_all ? layout->sample_type & TRAILER_FIELDS : 0;
	size_t size = __builtin_popcountll(fields) * sizeof(uint64_t);
	struct cursor trailer = *bytes;

	*bytes = cursor_part(&trailer, (uint64_t)bytes->left - size);
	read_identity(fields, &trailer, record);
	if (fields & PERF_SAMPLE_IDENTIFIER)
		record->id = cursor_u64(&trailer);
}

static void read_mmap(struct cursor *bytes, struct record *record)
{
	struct mmap_fields *mmap = &record->mmap;

	read_task(bytes, record);
	*mmap = (struct mmap_fields){ .start = cursor_u64(bytes) };
	mmap->size = cursor_u64(bytes);
	mmap->file_offset = cursor_u64(bytes);
	if (record->type == PERF_RECORD_MMAP2 && (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID)) {
		uint8_t size = cursor_u8(bytes);

		cursor_bytes(bytes, 3);

		struct cursor field = cursor_part(bytes, BUILD_ID_FIELD_BYTES);

		mmap->build_id = cursor_part(&field, size);
	} else if (record->type == PERF_RECORD_MMAP2) {
		mmap->device = (uint64_t)cursor_u32(bytes) << 32;
		mmap->device |= cursor_u32(bytes);
		mmap->inode = cursor_u64(bytes);
		mmap->inode_generation = cursor_u64(bytes);
	}
	if (record->type == PERF_RECORD_MMAP2)
		cursor_u64(bytes); /* protection and flags */
	mmap->path = cursor_string(bytes);
	record->type = PERF_RECORD_MMAP;
}

static void read_side_band(const struct record_layout *layout, struct cursor *bytes,
			   struct record *record)
{
	read_trailer(layout, bytes, record);
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		read_mmap(bytes, record);
		break;
	case PERF_RECORD_COMM:
		read_task(bytes, record);
		record->comm = cursor_string(bytes);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		record->pid = cursor_u32(bytes);
		record->parent.pid = cursor_u32(bytes);
		record->tid = cursor_u32(bytes);
		record->parent.tid = cursor_u32(bytes);
		if (!record->time_ns)
			record->time_ns = cursor_u64(bytes);
		break;
	case PERF_RECORD_LOST:
		record->id = cursor_u64(bytes);
		record->lost = cursor_u64(bytes);
		break;
	case PERF_RECORD_LOST_SAMPLES:
		record->lost = cursor_u64(bytes);
		break;
	case PERF_RECORD_THROTTLE:
	case PERF_RECORD_UNTHROTTLE:
		record->time_ns = cursor_u64(bytes);
		record->id = cursor_u64(bytes);
		record->stream_id = cursor_u64(bytes);
		break;
	default:
		break;
	}
}

static inline void read_start(const struct record_sources *sources, struct cursor *bytes,
			      struct record *record)
{
	const struct record_layout *common = &sources->layouts.items[0];

	read_header(bytes, record);
	if (record->type == PERF_RECORD_SAMPLE)
		read_sample_start(common->sample_type, bytes, record);
	else
		read_side_band(common, bytes, record);
}

void record_peek(const struct record_sources *sources, struct cursor bytes, struct record *record)
{
	read_start(sources, &bytes, record);
}

bool record_decode(const struct record_sources *sources, struct cursor bytes, struct record *record)
{
	read_start(sources, &bytes, record);

	const struct id_entry *known = id_map_find(&sources->ids, record->id);

	if (known) {
		record->source = (uint32_t)known->number;
		if (record->cpu == NO_INDEX)
			record->cpu = (uint32_t)(known->number >> 32);
	}
	if (record->type != PERF_RECORD_SAMPLE)
		return !bytes.failed;
	if (known)
		read_sample_rest(&sources->layouts.items[record->source], &bytes, &record->sample);
	return known && !bytes.failed;
}
