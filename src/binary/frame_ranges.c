#include "frame_ranges.h"

#include <dwarf.h>

#define POINTER_FORMAT 0x0f
#define POINTER_BASE 0xf0
#define LONG_LENGTH UINT32_MAX
#define EXIDX_ENTRY_SIZE 8
#define EXIDX_CANNOT_UNWIND 1

/* .eh_frame or .debug_frame. libdw's reader gives entries with their addresses still encoded. */
struct frame_table {
	const struct elf_file *file;
	struct cursor bytes;
	uint64_t vaddr;
	bool is_eh_frame;
};

/* 0 for a pointer that is null or cannot be decoded. */
static uint64_t read_pointer(const struct frame_table *table, struct cursor *cursor,
			     uint8_t encoding)
{
	uint64_t place = table->vaddr + (uint64_t)(cursor->next - table->bytes.next);
	uint64_t value;

	switch (encoding & POINTER_FORMAT) {
	case DW_EH_PE_absptr:
		value = elf_file_word(table->file, cursor);
		break;
	case DW_EH_PE_udata4:
		value = cursor_u32(cursor);
		break;
	case DW_EH_PE_sdata4:
		value = (uint64_t)(int32_t)cursor_u32(cursor);
		break;
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		value = cursor_u64(cursor);
		break;
	default:
		cursor_fail(cursor);
		return 0;
	}
	if (value && (encoding & POINTER_BASE))
		value = (encoding & POINTER_BASE) == DW_EH_PE_pcrel ? value + place : 0;
	return table->file->word_size == 4 ? (uint32_t)value : value;
}

/* Steps over an entry. Gives its body, and where its CIE is: UINT64_MAX if it is one. */
static struct cursor next_entry(const struct frame_table *table, struct cursor *entries,
				uint64_t *cie_offset)
{
	uint32_t length = cursor_u32(entries);
	struct cursor body =
		cursor_part(entries, length == LONG_LENGTH ? cursor_u64(entries) : length);
	uint64_t place = body.next ? (uint64_t)(body.next - table->bytes.next) : 0;

	if (table->is_eh_frame) {
		uint32_t distance = cursor_u32(&body);

		*cie_offset = distance ? place - distance : UINT64_MAX;
	} else if (length == LONG_LENGTH) {
		*cie_offset = cursor_u64(&body);
	} else {
		uint32_t id = cursor_u32(&body);

		*cie_offset = id == UINT32_MAX ? UINT64_MAX : id;
	}
	return body;
}

/* How the entries that refer to a CIE encode their addresses. */
static uint8_t address_encoding(const struct frame_table *table, uint64_t cie_offset)
{
	struct cursor entries = table->bytes;
	uint64_t parent;

	cursor_bytes(&entries, cie_offset);

	struct cursor cie = next_entry(table, &entries, &parent);
	uint8_t version = cursor_u8(&cie);
	const char *letters = cursor_string(&cie);

	if (cie.failed || parent != UINT64_MAX)
		return DW_EH_PE_omit;
	if (letters[0] != 'z')
		return DW_EH_PE_absptr;
	cursor_bytes(&cie, version >= 4 ? 2 : 0); /* the sizes of addresses and segments */
	cursor_uleb(&cie); /* code alignment */
	cursor_sleb(&cie); /* data alignment */
	cursor_uleb(&cie); /* return address register */
	cursor_uleb(&cie); /* size of what the letters describe */
	for (letters++; *letters && *letters != 'R'; letters++) {
		if (*letters == 'L')
			cursor_u8(&cie);
		else if (*letters == 'P')
			read_pointer(table, &cie, cursor_u8(&cie));
	}

	uint8_t encoding = *letters ? cursor_u8(&cie) : DW_EH_PE_absptr;

	return cie.failed ? DW_EH_PE_omit : encoding;
}

static void add_frame_table(const struct frame_table *table, struct span_list *ranges)
{
	uint64_t known_cie = UINT64_MAX;
	uint8_t encoding = DW_EH_PE_omit;

	for (struct cursor entries = table->bytes; entries.left;) {
		uint64_t cie;
		struct cursor body = next_entry(table, &entries, &cie);

		if (body.failed && table->is_eh_frame)
			break; /* an empty entry ends the table */
		if (body.failed || cie == UINT64_MAX)
			continue;
		if (cie != known_cie)
			encoding = address_encoding(table, known_cie = cie);

		uint64_t start = read_pointer(table, &body, encoding);
		uint64_t size = read_pointer(table, &body, encoding & POINTER_FORMAT);

		if (start && !body.failed) /* code that the linker discarded is left at 0 */
			span_list_add(ranges, start, size, 0, NULL);
	}
}

/* Without section headers, the table is found through the header that the runtime uses. */
static uint64_t eh_frame_vaddr(const struct elf_file *file)
{
	const GElf_Phdr *segment = elf_file_segment(file, PT_GNU_EH_FRAME);
	scoped(buffer) bytes = { 0 };

	if (!segment)
		return 0;

	struct frame_table header = {
		.file = file,
		.bytes = elf_file_read_at(file, segment->p_vaddr, 4 + sizeof(uint64_t), &bytes),
		.vaddr = segment->p_vaddr,
	};
	struct cursor fields = header.bytes;
	uint8_t version = cursor_u8(&fields);
	uint8_t encoding = cursor_u8(&fields);

	cursor_u16(&fields); /* the encodings of its index */
	return version == 1 && !fields.failed ? read_pointer(&header, &fields, encoding) : 0;
}

static void add_eh_frame(const struct elf_file *file, struct span_list *ranges)
{
	const struct elf_section *section = elf_file_section(file, ".eh_frame");
	struct frame_table table = {
		.file = file,
		.vaddr = section ? section->header.sh_addr : eh_frame_vaddr(file),
		.is_eh_frame = true,
	};
	scoped(buffer) bytes = { 0 };

	if (!table.vaddr)
		return;
	table.bytes = elf_file_read_at(file, table.vaddr,
				       section ? section->header.sh_size : UINT64_MAX, &bytes);
	add_frame_table(&table, ranges);
}

/* An entry starts with a signed 31-bit distance to its function. */
static uint32_t exidx_function(struct cursor entry, uint64_t place)
{
	uint32_t distance = cursor_u32(&entry);

	return ((uint32_t)place + (distance | (distance & 0x40000000) << 1)) & ~UINT32_C(1);
}

/* Each entry reaches to the next. One that cannot unwind stands for any amount of other code. */
static void add_exidx(const struct elf_file *file, struct span_list *ranges)
{
	const GElf_Phdr *segment = elf_file_segment(file, PT_ARM_EXIDX);
	scoped(buffer) bytes = { 0 };

	if (!segment || file->header.e_machine != EM_ARM)
		return;

	struct cursor entries = elf_file_read(file, segment->p_offset, segment->p_filesz, &bytes);

	for (uint64_t place = segment->p_vaddr; entries.left >= EXIDX_ENTRY_SIZE;) {
		uint32_t start = exidx_function(entries, place);
		uint64_t size = elf_file_code_after(file, start);

		cursor_u32(&entries);
		place += EXIDX_ENTRY_SIZE;
		if (cursor_u32(&entries) == EXIDX_CANNOT_UNWIND)
			continue;
		if (entries.left >= EXIDX_ENTRY_SIZE)
			size = MIN(size, exidx_function(entries, place) - start);
		span_list_add(ranges, start, size, SPAN_UNSIZED, NULL);
	}
}

void frame_ranges_read(struct elf_file *file, struct span_list *ranges)
{
	struct frame_table debug_frame = {
		.file = file,
		.bytes = elf_file_contents(file, elf_file_section(file, ".debug_frame")),
	};

	add_eh_frame(file, ranges);
	add_frame_table(&debug_frame, ranges);
	add_exidx(file, ranges);
	span_list_sort(ranges);
	span_list_flatten(ranges);
}
