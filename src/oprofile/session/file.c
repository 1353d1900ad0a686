#include "file.h"

#include <inttypes.h>

#include "xperf/base/text.h"

#define MAGIC "DAE\n"

enum {
	OLDEST_VERSION = 0x11,
	NEWEST_VERSION = 0x13,
	LARGEST_STRUCTURE = 4096,
	HIGHEST_MHZ = 1000000,
};

#define LAYOUT(header, mhz)                                                            \
	{                                                                              \
		.header_size = (header), .cpu_type_at = 8, .event_code_at = 12,        \
		.is_kernel_at = 24, .mhz_at = (mhz), .mtime_at = (mhz) + 8,            \
		.table_header_size = 32, .used_at = 4, .node_size = 16, .key_size = 8, \
		.samples_at = 8                                                        \
	}

/* Of the newest version. Hosts differ only in whether they align 64-bit fields; i386 does not. */
static const struct oprofile_layout usual_layouts[] = { LAYOUT(72, 32), LAYOUT(64, 28) };

static bool find_number(const struct string_list *lines, const char *name, uint32_t *number)
{
	vector_for_each(line, lines) {
		uint64_t value;

		if (!text_starts_with(*line, name) || (*line)[strlen(name)] != ' ')
			continue;
		if (!text_to_u64(*line + strlen(name) + 1, &value) || value > LARGEST_STRUCTURE)
			return false;
		*number = (uint32_t)value;
		return true;
	}
	return false;
}

struct oprofile_layout oprofile_layout_parse(const char *abi_text)
{
	struct oprofile_layout layout = { 0 };
	const struct {
		const char *name;
		uint32_t *number;
	} fields[] = {
		{ "sizeof_struct_opd_header", &layout.header_size },
		{ "offsetof_header_cpu_type", &layout.cpu_type_at },
		{ "offsetof_header_ctr_event", &layout.event_code_at },
		{ "offsetof_header_is_kernel", &layout.is_kernel_at },
		{ "offsetof_header_cpu_speed", &layout.mhz_at },
		{ "offsetof_header_mtime", &layout.mtime_at },
		{ "sizeof_odb_descr_t", &layout.table_header_size },
		{ "offsetof_descr_size", &layout.allocated_at },
		{ "offsetof_descr_current_size", &layout.used_at },
		{ "sizeof_odb_node_t", &layout.node_size },
		{ "offsetof_node_key", &layout.key_at },
		{ "sizeof_odb_key_t", &layout.key_size },
		{ "offsetof_node_value", &layout.samples_at },
	};
	scoped(string_list) lines = { 0 };

	text_split(abi_text, '\n', &lines);
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		if (!find_number(&lines, fields[i].name, fields[i].number))
			return (struct oprofile_layout){ 0 };
	find_number(&lines, "sizeof_time_t", &layout.old_mtime_size);
	if (layout.key_at + (layout.key_size == 4 ? 4 : 8) > layout.node_size ||
	    layout.samples_at + 4 > layout.node_size)
		return (struct oprofile_layout){ 0 };
	return layout;
}

/* Of 4 bytes, or else 8. What lies outside the structure is 0. */
static uint64_t field(struct cursor structure, uint32_t offset, uint32_t size)
{
	cursor_bytes(&structure, offset);
	return size == 4 ? cursor_u32(&structure) : cursor_u64(&structure);
}

/* How many nodes are in use, the idle first one included; 0 if the layout cannot be right. */
static uint64_t nodes_in_use(struct cursor bytes, const struct oprofile_layout *layout)
{
	cursor_bytes(&bytes, layout->header_size);

	struct cursor table = cursor_part(&bytes, layout->table_header_size);
	uint64_t allocated = field(table, layout->allocated_at, 4);
	uint64_t used = field(table, layout->used_at, 4);

	return __builtin_popcountll(allocated) == 1 && used <= allocated ? used : 0;
}

static void read_header(struct cursor header, const struct oprofile_layout *layout,
			uint32_t version, struct oprofile_file *file)
{
	uint64_t mhz_bits = field(header, layout->mhz_at, 8);
	double mhz;

	memcpy(&mhz, &mhz_bits, sizeof(mhz));
	file->cpu_khz = mhz > 0 && mhz < HIGHEST_MHZ ? (uint64_t)(mhz * 1000 + 0.5) : 0;
	file->cpu_type = (uint32_t)field(header, layout->cpu_type_at, 4);
	file->event_code = (uint32_t)field(header, layout->event_code_at, 4);
	file->is_kernel = field(header, layout->is_kernel_at, 4);
	file->mtime_s = field(header, layout->mtime_at,
			      version == OLDEST_VERSION ? layout->old_mtime_size : 8);
}

static bool read_as(struct cursor bytes, const struct oprofile_layout *layout, uint32_t version,
		    struct oprofile_file *file)
{
	uint64_t used = nodes_in_use(bytes, layout);

	if (!used)
		return false;
	read_header(cursor_part(&bytes, layout->header_size), layout, version, file);
	cursor_bytes(&bytes, layout->table_header_size);
	for (uint64_t i = 0; i < used && !bytes.failed; i++) {
		struct cursor node = cursor_part(&bytes, layout->node_size);
		uint32_t samples = (uint32_t)field(node, layout->samples_at, 4);

		if (i && samples)
			vector_push(&file->entries,
				    { field(node, layout->key_at, layout->key_size), samples });
	}
	file->is_cut = bytes.failed;
	return true;
}

struct error *oprofile_file_parse(const void *bytes, size_t size,
				  const struct oprofile_layout *stated, struct oprofile_file *file)
{
	struct cursor whole = cursor_over(bytes, size, ORDER_LITTLE);
	struct cursor start = whole;
	const uint8_t *magic = cursor_bytes(&start, strlen(MAGIC));
	uint32_t version = cursor_u32(&start);

	if (start.failed || memcmp(magic, MAGIC, strlen(MAGIC)) != 0)
		return error_new("it is not a sample file");
	if (version > UINT16_MAX) {
		version = __builtin_bswap32(version);
		whole.order = ORDER_BIG;
	}
	if (version < OLDEST_VERSION || version > NEWEST_VERSION)
		return error_new("its version is %#" PRIx32 ", and only %#x to %#x are known",
				 version, OLDEST_VERSION, NEWEST_VERSION);
	if (read_as(whole, stated, version, file))
		return NULL;
	if (version != NEWEST_VERSION)
		return error_new("its version is %#" PRIx32
				 ", which needs the abi file that was written with it",
				 version);
	for (size_t i = 0; i < ARRAY_SIZE(usual_layouts); i++)
		if (read_as(whole, &usual_layouts[i], version, file))
			return NULL;
	return error_new("its header is cut short or corrupt");
}

void oprofile_file_clear(struct oprofile_file *file)
{
	vector_clear(&file->entries);
}
