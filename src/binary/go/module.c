#include "module.h"

/* The record, by words. It starts with a pointer to the table's header. Each part follows as an
 * address, a length and a capacity. */
enum {
	WORD_FIRST_PART = 1,
	WORDS_PER_PART = 3,
	WORD_TEXT = 22,
	WORD_TEXT_END = 23,
	WORD_FIRST_DATA_BASE = 38,
	WORD_COUNT = WORD_FIRST_DATA_BASE + GO_DATA_BASE_CANDIDATES,
};

#define LARGEST_HEADER 256 /* with the padding after it */

static const uint32_t magic_numbers[] = {
	[GO_1_16] = 0xfffffffa,
	[GO_1_18] = 0xfffffff0,
	[GO_1_20] = 0xfffffff1,
};

/* Some linkers leave a pointer zero in the file, and give its value only in the relocation. The
 * 32-bit machines keep it in place. */
struct cursor go_read_relocated(const struct elf_file *file, uint64_t vaddr, uint64_t limit,
				struct buffer *bytes)
{
	struct cursor contents = elf_file_read_at(file, vaddr, limit, bytes);
	scoped(buffer) storage = { 0 };
	uint64_t table, size;

	if (file->word_size != 8 || contents.left < 8 || !elf_file_dynamic(file, DT_RELA, &table) ||
	    !elf_file_dynamic(file, DT_RELASZ, &size))
		return contents;
	for (struct cursor rest = elf_file_read_at(file, table, size, &storage); rest.left;) {
		uint64_t within = cursor_u64(&rest) - vaddr;
		uint64_t info = cursor_u64(&rest);
		const uint8_t *addend = cursor_bytes(&rest, 8);

		if (addend && info && !ELF64_R_SYM(info) && within <= contents.left - 8)
			memcpy(bytes->bytes + within, addend, 8);
	}
	return contents;
}

/* Checks that the header and the record agree on where every part is. */
static bool read_header(const struct elf_file *file, uint64_t vaddr, struct go_module *module)
{
	scoped(buffer) bytes = { 0 };
	struct cursor header = elf_file_read_at(file, vaddr, LARGEST_HEADER, &bytes);
	uint32_t magic = cursor_u32(&header);

	for (module->version = GO_1_16; magic_numbers[module->version] != magic; module->version++)
		if (module->version == GO_1_20)
			return false;
	cursor_u16(&header);
	module->instruction_unit = cursor_u8(&header);
	if (!module->instruction_unit || cursor_u8(&header) != file->word_size)
		return false;
	module->function_count = (uint32_t)elf_file_word(file, &header);
	cursor_array(&header, module->version == GO_1_16 ? 1 : 2, file->word_size);
	for (unsigned i = 0; i < GO_PART_COUNT; i++)
		if (vaddr + elf_file_word(file, &header) != module->parts[i].vaddr)
			return false;
	return !header.failed;
}

static bool read_record(const struct elf_file *file, struct cursor record, struct go_module *module)
{
	uint64_t words[WORD_COUNT];
	unsigned count = 0;

	while (count < WORD_FIRST_PART + WORDS_PER_PART)
		words[count++] = elf_file_word(file, &record);
	/* The names come right after the header. This rules out nearly all other data. */
	if (words[1] - words[0] - 1 >= LARGEST_HEADER || !words[2] || words[2] != words[3])
		return false;
	while (count < WORD_COUNT)
		words[count++] = elf_file_word(file, &record);
	for (unsigned i = 0; i < GO_PART_COUNT; i++) {
		module->parts[i].vaddr = words[WORD_FIRST_PART + i * WORDS_PER_PART];
		module->parts[i].size = words[WORD_FIRST_PART + i * WORDS_PER_PART + 1];
	}
	/* Some releases give this length in entries and others in bytes. */
	module->parts[GO_UNIT_FILES].size =
		module->parts[GO_FILE_NAMES].vaddr - module->parts[GO_UNIT_FILES].vaddr;
	module->text_vaddr = words[WORD_TEXT];
	module->text_end_vaddr = words[WORD_TEXT_END];
	memcpy(module->data_bases, &words[WORD_FIRST_DATA_BASE], sizeof(module->data_bases));
	return module->text_vaddr < module->text_end_vaddr && read_header(file, words[0], module);
}

bool go_module_find(const struct elf_file *file, struct go_module *module)
{
	scoped(buffer) bytes = { 0 };
	uint64_t budget = file->size; /* the segments of a damaged file may overlap */

	vector_for_each(segment, &file->segments) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W) ||
		    segment->p_filesz > budget)
			continue;
		budget -= segment->p_filesz;

		struct cursor data =
			go_read_relocated(file, segment->p_vaddr, segment->p_filesz, &bytes);

		cursor_bytes(&data, -segment->p_vaddr % file->word_size);
		for (; data.left; cursor_bytes(&data, file->word_size))
			if (read_record(file, data, module))
				return true;
	}
	return false;
}
