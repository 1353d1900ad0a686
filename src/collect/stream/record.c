#include "xperf/collect/stream/record.h"

#define TRAILER_FIELDS                                                                 \
	(PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | \
	 PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER)

#define FIELDS_BEFORE_ID (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR)
#define FIELDS_AFTER_ID (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU)
#define LEADING_FIELDS (PERF_SAMPLE_IP | PERF_SAMPLE_ADDR | TRAILER_FIELDS)
#define USUAL_FIELDS (PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID)
#define USUAL_BYTES (sizeof(struct perf_event_header) + 4 * sizeof(uint64_t))
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define TIME_FORMATS (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)
#define BRANCH_HW_INDEX (UINT64_C(1) << 17)
#define BRANCH_COUNTERS (UINT64_C(1) << 19)

enum {
	BUILD_ID_FIELD_BYTES = 20,
	BRANCH_WORDS = 3,
	KSYMBOL_UNREGISTER = 1
};

static size_t bytes_for(uint64_t fields)
{
	return __builtin_popcountll(fields) * sizeof(uint64_t);
}

/* From the end of a sample's header. */
static size_t bytes_before_id(uint64_t fields)
{
	return fields & PERF_SAMPLE_IDENTIFIER ? 0 : bytes_for(fields & FIELDS_BEFORE_ID);
}

/* To the end of any other record. */
static size_t bytes_after_id(uint64_t fields)
{
	return fields & PERF_SAMPLE_IDENTIFIER ? 0 : bytes_for(fields & FIELDS_AFTER_ID);
}

size_t record_tid_offset(const struct record_layout *layout)
{
	size_t before = bytes_for(layout->sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP));

	/* The process id comes first. */
	return layout->sample_type & PERF_SAMPLE_TID
		       ? sizeof(struct perf_event_header) + before + sizeof(uint32_t)
		       : 0;
}

size_t record_id_offset(const struct record_layout *layout)
{
	return layout->sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)
		       ? sizeof(struct perf_event_header) + bytes_before_id(layout->sample_type)
		       : 0;
}

bool record_ends_with_stack(const struct record_layout *layout)
{
	/* The kernel writes the fields that it gained after the stack behind it, but for the
	 * identifier. */
	uint64_t later = ~(2 * PERF_SAMPLE_STACK_USER - UINT64_C(1)) & ~PERF_SAMPLE_IDENTIFIER;

	return layout->sample_type & PERF_SAMPLE_STACK_USER &&
	       layout->sample_type & PERF_SAMPLE_REGS_USER && !(layout->sample_type & later);
}

struct split_chain record_split_chain(struct cursor chain)
{
	struct split_chain parts = { 0 };
	bool in_kernel = false;

	while (chain.left) {
		uint64_t address = cursor_u64(&chain);

		if (address == PERF_CONTEXT_USER)
			break;
		if (address < PERF_CONTEXT_MAX) {
			parts.kernel.left += in_kernel ? sizeof(address) : 0;
			continue;
		}
		in_kernel = address == PERF_CONTEXT_KERNEL;
		if (in_kernel)
			parts.kernel = cursor_over(chain.next, 0, chain.order);
	}
	parts.user = chain;
	return parts;
}

bool record_channels_reconcile(struct record_channels *channels)
{
	const struct record_layout *first = channels->layouts.items;

	vector_for_each(layout, &channels->layouts) {
		uint64_t fields = layout->sample_type;

		if (channels->layouts.count > 1 &&
		    (!(fields & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER)) ||
		     layout->sample_id_all != first->sample_id_all ||
		     bytes_before_id(fields) != bytes_before_id(first->sample_type) ||
		     bytes_after_id(fields) != bytes_after_id(first->sample_type)))
			return false;
		channels->mixed |= ((fields ^ first->sample_type) & LEADING_FIELDS) != 0;
	}
	return true;
}

void record_channels_add_id(struct record_channels *channels, uint64_t id, uint32_t channel,
			    uint32_t cpu)
{
	id_map_put(&channels->ids, id)->number = (uint64_t)cpu << 32 | channel;
}

uint32_t record_channels_find(const struct record_channels *channels, uint64_t id)
{
	const struct id_entry *known = id_map_find(&channels->ids, id);

	return known ? (uint32_t)known->number : NO_INDEX;
}

void record_channels_clear(struct record_channels *channels)
{
	vector_clear(&channels->layouts);
	id_map_clear(&channels->ids);
}

static ALWAYS_INLINE void read_header(struct cursor *bytes, struct record *record)
{
	record->type = cursor_u32(bytes);
	record->misc = cursor_u16(bytes);
	cursor_u16(bytes);
	record->pid = record->tid = record->channel = record->cpu = NO_INDEX;
	record->id = record->time_ns = 0;
}

static ALWAYS_INLINE void read_task(struct cursor *bytes, struct record *record)
{
	record->pid = cursor_u32(bytes);
	record->tid = cursor_u32(bytes);
}

/* The fields from TID to CPU, which samples and the trailers of other records have alike. */
static ALWAYS_INLINE void read_identity(uint64_t fields, struct cursor *bytes,
					struct record *record)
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

static ALWAYS_INLINE void read_sample_start(uint64_t fields, struct cursor *bytes,
					    struct record *record)
{
	if (fields & PERF_SAMPLE_IDENTIFIER)
		record->id = cursor_u64(bytes);
	record->sample.ip = fields & PERF_SAMPLE_IP ? cursor_u64(bytes) : 0;
	read_identity(fields, bytes, record);
}

static inline struct cursor read_list(struct cursor *bytes, uint64_t count, size_t item_bytes)
{
	return cursor_part(bytes, MIN(count, UINT32_MAX) * item_bytes);
}

static struct cursor read_counters(uint64_t format, struct cursor *bytes)
{
	struct cursor ahead = *bytes;
	uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(&ahead) : 1;
	size_t each = sizeof(uint64_t) + bytes_for(format & (PERF_FORMAT_ID | FORMAT_LOST));

	return cursor_part(bytes, bytes_for(format & (PERF_FORMAT_GROUP | TIME_FORMATS)) +
					  MIN(count, UINT32_MAX) * each);
}

static void skip_raw_and_branches(const struct record_layout *layout, struct cursor *bytes)
{
	if (layout->sample_type & PERF_SAMPLE_RAW)
		cursor_bytes(bytes, cursor_u32(bytes));
	if (!(layout->sample_type & PERF_SAMPLE_BRANCH_STACK))
		return;

	uint64_t count = cursor_u64(bytes);

	cursor_bytes(bytes, bytes_for(layout->branch_sample_type & BRANCH_HW_INDEX));
	read_list(bytes, count,
		  BRANCH_WORDS * sizeof(uint64_t) +
			  bytes_for(layout->branch_sample_type & BRANCH_COUNTERS));
}

/* Nothing after the stack is of use. */
static void read_sample_rest(const struct record_layout *layout, struct cursor *bytes,
			     struct sample_fields *sample)
{
	uint64_t fields = layout->sample_type;

	/* One by one, since gcc would clear the whole with a slow string instruction. */
	sample->period = sample->register_abi = 0;
	sample->counters = sample->chain = sample->registers = sample->stack = (struct cursor){ 0 };
	if (fields & PERF_SAMPLE_PERIOD)
		sample->period = cursor_u64(bytes);
	if (fields & PERF_SAMPLE_READ)
		sample->counters = read_counters(layout->read_format, bytes);
	if (fields & PERF_SAMPLE_CALLCHAIN)
		sample->chain = read_list(bytes, cursor_u64(bytes), sizeof(uint64_t));
	if (!(fields & (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)))
		return;
	if (fields & (PERF_SAMPLE_RAW | PERF_SAMPLE_BRANCH_STACK))
		skip_raw_and_branches(layout, bytes);
	if (fields & PERF_SAMPLE_REGS_USER)
		sample->register_abi = cursor_u64(bytes);
	if (sample->register_abi)
		sample->registers = cursor_part(bytes, bytes_for(layout->register_mask));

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
	size_t size = bytes_for(fields);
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

static void read_kernel_symbol(struct cursor *bytes, struct mmap_fields *code)
{
	*code = (struct mmap_fields){ .start = cursor_u64(bytes) };
	code->size = cursor_u32(bytes);
	cursor_u16(bytes);
	if (cursor_u16(bytes) & KSYMBOL_UNREGISTER)
		code->size = 0;
	code->path = cursor_string(bytes);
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
	case RECORD_KSYMBOL:
		read_kernel_symbol(bytes, &record->mmap);
		break;
	case RECORD_CALLCHAIN_DEFERRED:
		record->deferred.cookie = cursor_u64(bytes);
		record->deferred.chain = read_list(bytes, cursor_u64(bytes), sizeof(uint64_t));
		break;
	default:
		break;
	}
}

static const struct record_layout *find_layout(const struct record_channels *channels,
					       struct cursor body, uint32_t type)
{
	uint64_t fields = channels->layouts.items[0].sample_type;

	cursor_bytes(&body, type == PERF_RECORD_SAMPLE ? bytes_before_id(fields)
						       : (uint64_t)body.left - sizeof(uint64_t) -
								 bytes_after_id(fields));

	uint32_t channel = record_channels_find(channels, cursor_u64(&body));

	return &channels->layouts.items[channel == NO_INDEX ? 0 : channel];
}

/* For samples that begin as our own recorder's do. With all of it known, the compiler drops the
 * checks of each field. */
static ALWAYS_INLINE bool read_usual_start(const struct record_channels *channels,
					   struct cursor *bytes, struct record *record)
{
	uint64_t fields = channels->layouts.items[0].sample_type;

	if ((fields & LEADING_FIELDS) != USUAL_FIELDS || channels->mixed ||
	    bytes->order != ORDER_HOST || bytes->left < USUAL_BYTES)
		return false;

	struct cursor start = cursor_over(bytes->next, USUAL_BYTES, ORDER_HOST);

	read_header(&start, record);
	if (record->type != PERF_RECORD_SAMPLE)
		return false;
	read_sample_start(USUAL_FIELDS, &start, record);
	cursor_bytes(bytes, USUAL_BYTES);
	return true;
}

static void read_start(const struct record_channels *channels, struct cursor *bytes,
		       struct record *record)
{
	const struct record_layout *layout = &channels->layouts.items[0];

	read_header(bytes, record);
	if (channels->mixed)
		layout = find_layout(channels, *bytes, record->type);
	if (record->type == PERF_RECORD_SAMPLE)
		read_sample_start(layout->sample_type, bytes, record);
	else
		read_side_band(layout, bytes, record);
}

void record_peek_at(const struct record_channels *channels, const uint8_t *start, size_t size,
		    struct record *record)
{
	struct cursor bytes = cursor_over(start, size, channels->order);

	if (!read_usual_start(channels, &bytes, record))
		read_start(channels, &bytes, record);
}

bool record_decode_at(const struct record_channels *channels, const uint8_t *start, size_t size,
		      struct record *record)
{
	struct cursor bytes = cursor_over(start, size, channels->order);

	if (!read_usual_start(channels, &bytes, record))
		read_start(channels, &bytes, record);

	const struct id_entry *known = id_map_find(&channels->ids, record->id);

	if (known) {
		record->channel = (uint32_t)known->number;
		if (record->cpu == NO_INDEX)
			record->cpu = (uint32_t)(known->number >> 32);
	} else if (channels->ids_optional && (!record->id || channels->layouts.count == 1)) {
		record->channel = 0;
	}
	if (record->type != PERF_RECORD_SAMPLE)
		return !bytes.failed;
	if (record->channel == NO_INDEX)
		return false;
	read_sample_rest(&channels->layouts.items[record->channel], &bytes, &record->sample);
	return !bytes.failed;
}
