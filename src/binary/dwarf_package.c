#include "dwarf_package.h"

#define STRING_WINDOW (64 * KIB)
/* Damaged offsets could make a short section of strings stand for gigabytes. */
#define MOST_STRING_BYTES (256 * MIB)

/* The sections that name functions and give their addresses. */
enum part {
	PART_INFO,
	PART_ABBREVIATIONS,
	PART_LINES,
	PART_STRING_OFFSETS,
	PART_RANGES,
	PART_STRINGS,
	PART_COUNT
};

static const struct {
	const char *name;
	uint32_t column_id; /* in the index; all units share the strings, so those have none */
} parts[PART_COUNT] = {
	[PART_INFO] = { ".debug_info.dwo", 1 },
	[PART_ABBREVIATIONS] = { ".debug_abbrev.dwo", 3 },
	[PART_LINES] = { ".debug_line.dwo", 4 },
	[PART_STRING_OFFSETS] = { ".debug_str_offsets.dwo", 6 },
	[PART_RANGES] = { ".debug_rnglists.dwo", 8 },
	[PART_STRINGS] = { ".debug_str.dwo", 0 },
};

struct unit_place {
	bool is_version_5; /* else it is in GNU's format for DWARF 4 */
	uint32_t offsets[PART_COUNT];
	uint32_t sizes[PART_COUNT];
};

static struct elf_section *index_of(const struct elf_file *file)
{
	return elf_file_section(file, ".debug_cu_index");
}

bool dwarf_package_is_one(const struct elf_file *file)
{
	return index_of(file);
}

/* Rows count from 1; 0 if the unit has none. */
static uint32_t find_row(struct cursor *index, uint32_t slots, uint64_t id)
{
	struct cursor ids = cursor_part(index, (uint64_t)slots * sizeof(uint64_t));
	struct cursor rows = cursor_part(index, (uint64_t)slots * sizeof(uint32_t));

	while (rows.left) {
		uint32_t row = cursor_u32(&rows);

		if (cursor_u64(&ids) == id && row)
			return row;
	}
	return 0;
}

static bool find_unit(struct elf_file *package, uint64_t id, struct unit_place *place)
{
	struct cursor index = elf_file_contents(package, index_of(package));
	struct cursor start = index;
	bool is_version_5 = cursor_u16(&start) == 5;
	bool is_version_2 = cursor_u32(&index) == 2;
	uint64_t row_bytes = (uint64_t)cursor_u32(&index) * sizeof(uint32_t);
	uint32_t units = cursor_u32(&index);
	uint32_t slots = cursor_u32(&index);
	uint32_t row = find_row(&index, slots, id);
	struct cursor columns = cursor_part(&index, row_bytes);
	struct cursor offsets = index;

	if (!(is_version_5 || is_version_2) || !row || row > units || index.failed)
		return false;
	*place = (struct unit_place){ .is_version_5 = is_version_5 };
	cursor_array(&offsets, row - 1, (size_t)row_bytes);

	struct cursor sizes = offsets;

	cursor_array(&sizes, units, (size_t)row_bytes);
	while (columns.left) {
		uint32_t column_id = cursor_u32(&columns);
		uint32_t offset = cursor_u32(&offsets);
		uint32_t size = cursor_u32(&sizes);

		/* In version 2, the number that later went to ranges stands for macros. */
		for (enum part i = 0; i < (is_version_5 ? PART_STRINGS : PART_RANGES); i++) {
			if (parts[i].column_id == column_id) {
				place->offsets[i] = offset;
				place->sizes[i] = size;
			}
		}
	}
	return !sizes.failed;
}

bool dwarf_package_has_unit(struct elf_file *package, uint64_t id)
{
	return find_unit(package, id, &(struct unit_place){ 0 });
}

/* Replaces `bytes` with up to `limit` of a section. A package can be huge, so no more is read. */
static void read_part(struct elf_file *package, enum part part, uint64_t offset, uint64_t limit,
		      struct buffer *bytes)
{
	struct elf_section *section = elf_file_section(package, parts[part].name);

	bytes->size = 0;
	if (section && (section->header.sh_flags & SHF_COMPRESSED)) {
		struct cursor all = elf_file_contents(package, section);

		if (offset < all.left && limit)
			buffer_put(bytes, all.next + offset, (size_t)MIN(limit, all.left - offset));
	} else if (section && offset < section->header.sh_size) {
		elf_file_read(package, section->header.sh_offset + offset,
			      MIN(limit, section->header.sh_size - offset), bytes);
	}
}

/* The piece of the package's strings that was read last. */
struct window {
	uint64_t offset;
	struct buffer bytes;
};

/* "" if it is damaged. */
static const char *string_at(struct elf_file *package, struct window *window, uint64_t offset)
{
	for (uint64_t size = STRING_WINDOW; size <= MOST_STRING_BYTES; size *= 16) {
		uint64_t within = offset - window->offset;

		if (within < window->bytes.size &&
		    memchr(window->bytes.bytes + within, 0, window->bytes.size - (size_t)within))
			return (const char *)window->bytes.bytes + within;
		if (!within && size > STRING_WINDOW && window->bytes.size < size / 16)
			break; /* the section has ended */
		window->offset = offset;
		read_part(package, PART_STRINGS, offset, size, &window->bytes);
	}
	return "";
}

struct string_use {
	uint64_t offset; /* in the package's strings */
	uint8_t *entry; /* in the unit's table of offsets */
};

static int compare_uses(const void *a, const void *b)
{
	return COMPARE(((const struct string_use *)a)->offset,
		       ((const struct string_use *)b)->offset);
}

/* Copies the strings that the unit's table leads to, and makes it lead to the copies. */
static void gather_strings(struct elf_file *package, bool has_header, struct buffer *table,
			   struct buffer *strings)
{
	struct cursor entries = cursor_over(table->bytes, table->size, package->order);
	size_t width = has_header && cursor_u32(&entries) == UINT32_MAX ? 8 : 4;
	VECTOR(struct string_use) uses = { 0 };
	struct window window = { 0 };

	if (has_header)
		cursor_bytes(&entries, 2 * width - sizeof(uint32_t));
	while (entries.left >= width) {
		uint8_t *entry = table->bytes + (table->size - entries.left);
		uint64_t offset = width == 8 ? cursor_u64(&entries) : cursor_u32(&entries);

		vector_push(&uses, { offset, entry });
	}
	vector_sort(&uses, compare_uses);
	buffer_put_u8(strings, 0);
	vector_for_each(use, &uses) {
		const char *text = string_at(package, &window, use->offset);
		uint64_t offset = *text && strings->size < MOST_STRING_BYTES ? strings->size : 0;

		for (size_t i = 0; i < width; i++)
			use->entry[package->order == ORDER_BIG ? width - 1 - i : i] =
				(uint8_t)(offset >> 8 * i);
		if (offset)
			buffer_put_string(strings, text);
	}
	buffer_clear(&window.bytes);
	vector_clear(&uses);
}

/* Returns its index, or 0 on failure. */
static size_t add_section(Elf *elf, uint32_t name, uint32_t type, const struct buffer *bytes)
{
	Elf_Scn *section = elf_newscn(elf);
	Elf_Data *data = elf_newdata(section);
	GElf_Shdr header = { .sh_name = name, .sh_type = type };

	if (!data || !gelf_update_shdr(section, &header))
		return 0;
	data->d_buf = bytes->bytes;
	data->d_size = bytes->size;
	data->d_align = 1;
	return elf_ndxscn(section);
}

static bool write_dwo(const struct elf_file *package, const struct buffer contents[PART_COUNT],
		      int fd)
{
	Elf *elf = elf_begin(fd, ELF_C_WRITE, NULL);
	scoped(buffer) names = { 0 };
	GElf_Ehdr header = { .e_type = ET_REL,
			     .e_machine = package->header.e_machine,
			     .e_version = EV_CURRENT };
	bool ok = gelf_newehdr(elf, package->header.e_ident[EI_CLASS]);

	memcpy(header.e_ident, package->header.e_ident, EI_NIDENT);
	buffer_put_u8(&names, 0);
	for (enum part i = 0; ok && i < PART_COUNT; i++) {
		if (contents[i].size)
			ok = add_section(elf, (uint32_t)names.size, SHT_PROGBITS, &contents[i]);
		buffer_put_string(&names, parts[i].name);
	}
	header.e_shstrndx = ok ? (uint16_t)add_section(elf, 0, SHT_STRTAB, &names) : 0;
	ok = header.e_shstrndx && gelf_update_ehdr(elf, &header) &&
	     elf_update(elf, ELF_C_WRITE) > 0;
	elf_end(elf);
	return ok;
}

bool dwarf_package_extract(struct elf_file *package, uint64_t id, int fd)
{
	struct buffer contents[PART_COUNT] = { 0 };
	struct unit_place place;
	bool ok = find_unit(package, id, &place);

	for (enum part i = 0; ok && i < PART_STRINGS; i++) {
		read_part(package, i, place.offsets[i], place.sizes[i], &contents[i]);
		ok = contents[i].size == place.sizes[i];
	}
	if (ok)
		gather_strings(package, place.is_version_5, &contents[PART_STRING_OFFSETS],
			       &contents[PART_STRINGS]);
	ok = ok && !elf_file_changed(package) && write_dwo(package, contents, fd);
	for (enum part i = 0; i < PART_COUNT; i++)
		buffer_clear(&contents[i]);
	return ok;
}
