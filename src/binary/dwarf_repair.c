#include "dwarf_repair.h"

#include <dwarf.h>

#include "debug_file.h"
#include "xperf/base/text.h"

/* What libdw reads for ".NAME", or for ".zNAME" as compressed sections were once called. */
static Elf_Data *data_of(const struct elf_file *debug, const char *name)
{
	for (size_t i = 0; i < debug->sections.count; i++) {
		if (text_ends_with(debug->sections.items[i].name, name)) {
			Elf_Data *data = elf_getdata(elf_getscn(debug->elf, i), NULL);

			return data && data->d_buf ? data : NULL;
		}
	}
	return NULL;
}

void dwarf_repair_strings(const struct elf_file *debug)
{
	static const char *const names[] = { "debug_str", "debug_line_str" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		Elf_Data *data = data_of(debug, names[i]);

		if (data && data->d_size)
			((char *)data->d_buf)[data->d_size - 1] = '\0';
	}
}

/* Gives a table's program, and for each standard opcode from 1 on its number of operands. */
static struct cursor program_of(struct cursor table, struct cursor *operand_counts)
{
	uint32_t length = cursor_u32(&table);
	bool is_long = length == UINT32_MAX;
	struct cursor program = cursor_part(&table, is_long ? cursor_u64(&table) : length);
	uint16_t version = cursor_u16(&program);

	cursor_bytes(&program, version >= 5 ? 2 : 0); /* the sizes of addresses and segments */

	struct cursor header =
		cursor_part(&program, is_long ? cursor_u64(&program) : cursor_u32(&program));

	cursor_bytes(&header, version >= 4 ? 5 : 4); /* how special opcodes advance */
	*operand_counts = cursor_part(&header, (uint8_t)(cursor_u8(&header) - 1));
	return program;
}

static void move_if_discarded(const struct elf_file *file, const struct elf_file *debug,
			      struct cursor instruction)
{
	if (cursor_u8(&instruction) != DW_LNE_set_address || instruction.left != debug->word_size)
		return;

	uint8_t *bytes = (uint8_t *)instruction.next;
	uint64_t vaddr = elf_file_word(debug, &instruction) + elf_file_debug_bias(file, debug);

	if (!elf_file_code_after(file, vaddr))
		bytes[debug->order == ORDER_BIG ? 0 : debug->word_size - 1] = 0xfe;
}

void dwarf_repair_lines(const struct elf_file *file, const struct elf_file *debug, uint64_t offset)
{
	const Elf_Data *data = data_of(debug, "debug_line");
	struct cursor operand_counts;

	if (!data)
		return;

	struct cursor table = cursor_over(data->d_buf, data->d_size, debug->order);

	cursor_bytes(&table, offset);
	for (struct cursor program = program_of(table, &operand_counts); program.left;) {
		uint8_t opcode = cursor_u8(&program);

		if (!opcode)
			move_if_discarded(file, debug,
					  cursor_part(&program, cursor_uleb(&program)));
		else if (opcode > operand_counts.left)
			continue;
		else if (opcode == DW_LNS_fixed_advance_pc)
			cursor_u16(&program);
		else
			for (int left = operand_counts.next[opcode - 1]; left > 0; left--)
				cursor_uleb(&program);
	}
}

void dwarf_repair_split_unit(const struct elf_file *debug, Dwarf_Die *skeleton, const char *name,
			     const char *path, Dwarf_Die *full)
{
	Elf_Data unused = { 0 };
	Elf_Data *strings = data_of(debug, "debug_str") ?: &unused;
	const Elf_Data original = *strings;
	uintptr_t offset = (uintptr_t)name - (uintptr_t)strings->d_buf;
	autofree char *stand_in = NULL;

	if (offset < strings->d_size) {
		strings->d_size = offset + strlen(path) + 1;
		strings->d_buf = stand_in = xcalloc(strings->d_size, 1);
		memcpy(stand_in + offset, path, strlen(path) + 1);
	}
	dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, full, NULL, NULL, NULL);
	*strings = original;
}
