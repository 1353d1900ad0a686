#include "unwind_exidx.h"

#include "xperf/base/bisect.h"

enum {
	ROW_SIZE = 8,
	CANNOT_UNWIND = 1,
	ENTRY_SIZE_LIMIT = 4 * (2 + 255),
};

/* A signed 31-bit distance from the word's own address. */
static uint32_t relative(uint64_t vaddr, uint32_t word)
{
	return (uint32_t)vaddr + ((word & 0x7fffffff) | (word & 0x40000000) << 1);
}

static uint32_t word_at(const struct elf_file *file, const struct buffer *index, size_t offset)
{
	struct cursor bytes = cursor_over(index->bytes, index->size, file->order);

	cursor_bytes(&bytes, offset);
	return cursor_u32(&bytes);
}

static uint32_t function_of(const struct elf_file *file, const GElf_Phdr *segment,
			    const struct buffer *index, size_t row)
{
	return relative(segment->p_vaddr + row * ROW_SIZE, word_at(file, index, row * ROW_SIZE)) &
	       ~1u;
}

static void put_instructions(struct buffer *instructions, uint32_t word, unsigned count)
{
	while (count--)
		buffer_put_u8(instructions, word >> 8 * count);
}

static bool read_entry(struct cursor entry, struct unwind_rule *rule)
{
	scoped(buffer) instructions = { 0 };
	uint32_t word = cursor_u32(&entry), model = word >> 24, more = 0;

	if (model == 0x80) {
		put_instructions(&instructions, word, 3);
	} else if (model == 0x81 || model == 0x82) {
		more = word >> 16 & 0xff;
		put_instructions(&instructions, word, 2);
	} else if (model <
		   0x80) { /* a personality routine; those of gcc and clang have this layout */
		word = cursor_u32(&entry);
		more = word >> 24;
		put_instructions(&instructions, word, 3);
	} else {
		return false;
	}
	while (more--)
		put_instructions(&instructions, cursor_u32(&entry), 4);
	return !entry.failed &&
	       unwind_rule_from_ehabi(
		       cursor_over(instructions.bytes, instructions.size, entry.order), rule);
}

bool unwind_rule_from_exidx(const struct elf_file *file, struct buffer *index, uint64_t vaddr,
			    struct unwind_rule *rule)
{
	const GElf_Phdr *segment = elf_file_segment(file, PT_ARM_EXIDX);

	if (file->header.e_machine != EM_ARM || !segment)
		return false;
	if (!index->size &&
	    !elf_file_read(file, segment->p_offset, segment->p_filesz, index).left) {
		buffer_clear(index);
		return false;
	}

	size_t low = bisect(row, index->size / ROW_SIZE,
			    function_of(file, segment, index, row) <= vaddr);

	if (!low)
		return false;
	size_t offset = low * ROW_SIZE - 4;
	uint32_t word = word_at(file, index, offset);
	scoped(buffer) bytes = { 0 };

	if (word >> 31)
		return read_entry(cursor_over(&word, sizeof(word), ORDER_HOST), rule);
	return word != CANNOT_UNWIND &&
	       read_entry(elf_file_read_at(file, relative(segment->p_vaddr + offset, word),
					   ENTRY_SIZE_LIMIT, &bytes),
			  rule);
}
