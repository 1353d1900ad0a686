#include "header.h"

#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "stream.h"
#include "xperf/base/file.h"
#include "xperf/collect/perf_data/import.h"
#include "xperf/profile/model/description.h"

#define LARGEST_SECTION (64 * MIB)

enum {
	MAGIC_BYTES = 8,
	PIPE_HEADER_BYTES = 16,
	OLD_HEADER_BYTES = 72, /* it has no features */
	FILE_HEADER_BYTES = 104,
	SECTION_BYTES = 16,
	EVENT_TYPE_BYTES = 72,
	FEATURE_LIMIT = 64, /* none that is wanted comes later */
	FEATURE_HOSTNAME = 3,
	UPDATE_OF_NAME = 2,
	ID_LIMIT = 1 << 22,
};

struct section {
	uint64_t offset;
	uint64_t size;
};

void perf_header_clear(struct perf_header *header)
{
	record_channels_clear(&header->channels);
	vector_clear(&header->attrs);
	vector_clear(&header->names);
	vector_clear(&header->pmus);
	vector_clear(&header->groups);
	vector_clear(&header->build_ids);
	id_map_clear(&header->build_id_rows);
	string_pool_clear(&header->strings);
}

static struct error *refuse_excess(const struct perf_input *input, const char *what, unsigned limit)
{
	autofree char *cause = xasprintf("it has more than %u %s", limit, what);

	return error_set_remedy(perf_input_refuse(input, cause), "record fewer events");
}

/* A big-endian compiler lays bit fields out from the top. */
static uint64_t read_flags(struct cursor *bytes)
{
	uint64_t stored = cursor_u64(bytes);
	uint64_t flags = 0;

	if (bytes->order == ORDER_LITTLE)
		return stored;
	for (unsigned bit = 0; bit < 64; bit++)
		flags |= (stored >> bit & 1) << (63 - bit);

	uint64_t precise = flags >> ATTR_PRECISE_SHIFT & 3;

	return precise == 1 || precise == 2 ? flags ^ UINT64_C(3) << ATTR_PRECISE_SHIFT : flags;
}

/* Steps over an attribute. Fields that are newer than its writer read as zero. */
static struct error *add_event(struct perf_header *header, const struct perf_input *input,
			       struct cursor *bytes)
{
	struct perf_attr attr = { .type = cursor_u32(bytes) };
	struct record_layout layout = { 0 };
	uint32_t size = cursor_u32(bytes) ?: PERF_ATTR_SIZE_VER0;
	struct cursor fields = cursor_part(bytes, MIN(size - sizeof(uint64_t), bytes->left));

	if (size < PERF_ATTR_SIZE_VER0 || fields.left + sizeof(uint64_t) < PERF_ATTR_SIZE_VER0)
		return perf_input_refuse(input, "the description of an event is damaged");
	if (header->attrs.count == STORED_EVENT_LIMIT)
		return refuse_excess(input, "events", STORED_EVENT_LIMIT);
	attr.config = cursor_u64(&fields);
	attr.rate = cursor_u64(&fields);
	layout.sample_type = cursor_u64(&fields);
	layout.read_format = cursor_u64(&fields);
	attr.flags = read_flags(&fields);
	cursor_u64(&fields); /* the wake-up, and the kind of breakpoint */
	attr.config1 = cursor_u64(&fields);
	attr.config2 = cursor_u64(&fields);
	layout.branch_sample_type = cursor_u64(&fields);
	layout.register_mask = cursor_u64(&fields);
	attr.stack_copy_bytes = cursor_u32(&fields);
	attr.clock = cursor_u32(&fields);
	layout.sample_id_all = attr.flags & ATTR_SAMPLE_ID_ALL;
	vector_push(&header->attrs, attr);
	vector_push(&header->channels.layouts, layout);
	return NULL;
}

/* For the event that was added last. */
static struct error *add_ids(struct perf_header *header, const struct perf_input *input,
			     struct cursor ids)
{
	if (header->channels.ids.entries.count + ids.left / sizeof(uint64_t) > ID_LIMIT)
		return refuse_excess(input, "counters over all threads and CPUs", ID_LIMIT);
	while (ids.left >= sizeof(uint64_t))
		record_channels_add_id(&header->channels, cursor_u64(&ids), header->attrs.count - 1,
				       NO_INDEX);
	return NULL;
}

static void add_event_type(struct perf_header *header, struct cursor entry)
{
	uint64_t config = cursor_u64(&entry);

	perf_name_take(header, (struct perf_name){ .kind = NAME_BY_CONFIG, .key = config }, entry);
}

struct error *perf_header_take(struct perf_header *header, const struct perf_input *input,
			       uint32_t type, uint16_t misc, struct cursor body)
{
	if (type == TOOL_RECORD_ATTR) {
		TRY(add_event(header, input, &body));
		return add_ids(header, input, body);
	}
	if (type == TOOL_RECORD_EVENT_TYPE) {
		add_event_type(header, body);
	} else if (type == TOOL_RECORD_BUILD_ID) {
		perf_build_id_take(header, misc, body);
	} else if (type == TOOL_RECORD_FEATURE) {
		uint64_t feature = cursor_u64(&body);

		perf_feature_take(header, feature, body);
	} else if (type == TOOL_RECORD_EVENT_UPDATE && cursor_u64(&body) == UPDATE_OF_NAME) {
		uint64_t id = cursor_u64(&body);

		perf_name_take(header, (struct perf_name){ .kind = NAME_BY_ID, .key = id }, body);
	}
	return NULL;
}

static struct section next_section(struct cursor *bytes)
{
	struct section section = { .offset = cursor_u64(bytes) };

	section.size = cursor_u64(bytes);
	return section;
}

/* The cursor is a failed one if the section is too large, or is not all there. */
static struct error *load(const struct perf_header *header, const struct perf_input *input,
			  struct section section, struct buffer *storage, struct cursor *bytes)
{
	storage->size = 0;
	if (section.size <= LARGEST_SECTION)
		TRY(perf_input_read(input, section.offset, section.size, storage));
	*bytes = cursor_over(storage->bytes, storage->size, header->channels.order);
	if (storage->size != section.size)
		cursor_fail(bytes);
	return NULL;
}

static struct error *read_events(struct perf_header *header, const struct perf_input *input,
				 struct section section, uint64_t entry_bytes)
{
	scoped(buffer) storage = { 0 };
	scoped(buffer) id_storage = { 0 };
	struct cursor entries;

	if (entry_bytes < PERF_ATTR_SIZE_VER0 + SECTION_BYTES)
		return perf_input_refuse(input, "its header is damaged");
	if (section.size / entry_bytes > STORED_EVENT_LIMIT)
		return refuse_excess(input, "events", STORED_EVENT_LIMIT);
	TRY(load(header, input, section, &storage, &entries));
	if (entries.failed)
		return perf_input_refuse(input, "it ends before the list of its events does");
	for (uint64_t id_bytes = 0; entries.left >= entry_bytes;) {
		struct cursor attr = cursor_part(&entries, entry_bytes - SECTION_BYTES);
		struct cursor ids;

		TRY(add_event(header, input, &attr));
		TRY(load(header, input, next_section(&entries), &id_storage, &ids));
		id_bytes += ids.left;
		if (ids.failed || id_bytes > input->size)
			return perf_input_refuse(input, "the list of its events is damaged");
		TRY(add_ids(header, input, ids));
	}
	return NULL;
}

static struct error *read_event_types(struct perf_header *header, const struct perf_input *input,
				      struct section section)
{
	scoped(buffer) storage = { 0 };
	struct cursor entries;

	TRY(load(header, input, section, &storage, &entries));
	while (entries.left >= EVENT_TYPE_BYTES)
		add_event_type(header, cursor_part(&entries, EVENT_TYPE_BYTES));
	return NULL;
}

/* They are stored as longs, whose size a big-endian file does not give; but it has a host name. */
static uint64_t read_feature_bits(struct cursor *bytes)
{
	uint64_t bits = cursor_u64(bytes);

	if (bytes->order == ORDER_BIG && !(bits >> FEATURE_HOSTNAME & 1) && bits >> 32)
		return bits << 32 | bits >> 32;
	return bits;
}

static struct error *read_features(struct perf_header *header, const struct perf_input *input,
				   uint64_t bits, struct string_list *notes)
{
	scoped(buffer) table_storage = { 0 };
	scoped(buffer) storage = { 0 };
	struct section place = { header->data_end,
				 (uint64_t)__builtin_popcountll(bits) * SECTION_BYTES };
	struct cursor table;

	TRY(load(header, input, place, &table_storage, &table));

	bool is_whole = !table.failed;

	for (uint64_t feature = 0; feature < FEATURE_LIMIT && table.left; feature++) {
		if (!(bits >> feature & 1))
			continue;

		struct section section = next_section(&table);
		struct cursor bytes;

		is_whole &= section.offset <= input->size &&
			    section.size <= input->size - section.offset;
		if (!perf_feature_is_wanted(feature))
			continue;
		TRY(load(header, input, section, &storage, &bytes));
		if (!bytes.failed)
			perf_feature_take(header, feature, bytes);
	}
	if (!is_whole && header->data_end <= input->size)
		note_add(notes,
			 "%s is truncated after its samples, so build ids and names may be missing",
			 input->name);
	return NULL;
}

static struct error *read_file(struct perf_header *header, const struct perf_input *input,
			       uint64_t size, struct string_list *notes)
{
	scoped(buffer) storage = { 0 };
	struct cursor fields;

	TRY(load(header, input, (struct section){ PIPE_HEADER_BYTES, size - PIPE_HEADER_BYTES },
		 &storage, &fields));
	if (fields.failed)
		return perf_input_refuse(input, "it ends within its header");

	uint64_t entry_bytes = cursor_u64(&fields);
	struct section events = next_section(&fields);
	struct section data = next_section(&fields);

	TRY(read_events(header, input, events, entry_bytes));
	TRY(read_event_types(header, input, next_section(&fields)));
	header->data_start = data.offset;
	if (__builtin_add_overflow(data.offset, data.size, &header->data_end))
		return perf_input_refuse(input, "its header is damaged");
	if (data.size)
		return read_features(header, input, read_feature_bits(&fields), notes);
	header->data_end = TO_THE_END;
	note_add(notes,
		 DAMAGED_SOURCE
		 "perf did not finish %s: it was killed, or is still recording; what is there was "
		 "imported, with no build ids",
		 input->name);
	return NULL;
}

static struct error *explain_other_format(const struct perf_input *input,
					  const struct buffer *start)
{
	static const struct {
		const char *magic;
		const char *remedy;
	} packers[] = {
		{ "\x1f\x8b", "unpack it with gzip -d" },
		{ "\x28\xb5\x2f\xfd", "unpack it with zstd -d" },
		{ "\3757zXZ", "unpack it with xz -d" },
		{ "BZh", "unpack it with bzip2 -d" },
	};

	if (!start->size)
		return perf_input_refuse(input, "it is empty");
	for (size_t i = 0; i < ARRAY_SIZE(packers) && start->size >= MAGIC_BYTES; i++)
		if (memcmp(start->bytes, packers[i].magic, strlen(packers[i].magic)) == 0)
			return error_set_remedy(perf_input_refuse(input, "it is a compressed file"),
						"%s", packers[i].remedy);
	return error_set_remedy(
		perf_input_refuse(input, "it does not begin as a perf recording does"),
		"give the file that 'perf record' wrote");
}

static bool is_magic(const uint8_t *bytes)
{
	static const char *const known[] = { "PERFILE2", "2ELIFREP", "PERFFILE" };

	for (size_t i = 0; i < ARRAY_SIZE(known); i++)
		if (memcmp(bytes, known[i], MAGIC_BYTES) == 0)
			return true;
	return false;
}

bool perf_is_recording(const char *path)
{
	autoclose int fd = file_open_regular(AT_FDCWD, path, 0);
	uint8_t start[MAGIC_BYTES];

	return fd >= 0 && read(fd, start, sizeof(start)) == MAGIC_BYTES && is_magic(start);
}

struct error *perf_header_read(struct perf_header *header, struct perf_input *input,
			       struct string_list *notes)
{
	scoped(buffer) start = { 0 };

	TRY(perf_input_read(input, 0, PIPE_HEADER_BYTES, &start));
	if (start.size < PIPE_HEADER_BYTES || !is_magic(start.bytes))
		return explain_other_format(input, &start);

	/* The oldest magic is the same in both orders, but the size that follows is small. */
	struct cursor field = cursor_over(start.bytes + MAGIC_BYTES, sizeof(uint64_t),
					  start.bytes[MAGIC_BYTES] ? ORDER_LITTLE : ORDER_BIG);
	uint64_t size = cursor_u64(&field);

	header->channels.order = field.order;
	header->channels.ids_optional = true;
	header->data_start = PIPE_HEADER_BYTES;
	header->data_end = TO_THE_END;
	if (size == PIPE_HEADER_BYTES)
		return NULL;
	if (size < OLD_HEADER_BYTES)
		return perf_input_refuse(input, "its header is damaged");
	if (input->is_pipe)
		TRY(perf_input_spool(input, &start));
	return read_file(header, input, MIN(size, FILE_HEADER_BYTES), notes);
}
