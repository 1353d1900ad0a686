#include "inner_labels.h"

#include "xperf/unwind/decode/x86_size.h"

#define LARGEST_ROUTINE (64 * KIB)
#define LOCAL_LABEL (SPAN_LOCAL | SPAN_LABEL | SPAN_UNSIZED)

/* How the code refers to an address. */
enum {
	BRANCHED_TO = 1 << 0,
	CALLED = 1 << 1,
};

static bool is_local_label(const struct span *symbol)
{
	return symbol->traits == LOCAL_LABEL;
}

/* Notes where an x86 instruction that ends at `next` leads, if it is a conditional jump or a call.
 * A plain jump says nothing, since it may be a tail call. */
static void note_target(struct cursor instruction, uint64_t next, struct id_map *targets)
{
	uint8_t opcode = cursor_u8(&instruction);

	if ((opcode & 0xf0) == 0x70 || opcode == 0xe2)
		id_map_put(targets, next + (int8_t)cursor_u8(&instruction))->number |= BRANCHED_TO;
	else if (opcode == 0x0f && (cursor_u8(&instruction) & 0xf0) == 0x80)
		id_map_put(targets, next + (int32_t)cursor_u32(&instruction))->number |=
			BRANCHED_TO;
	else if (opcode == 0xe8)
		id_map_put(targets, next + (int32_t)cursor_u32(&instruction))->number |= CALLED;
}

static void find_targets(const struct elf_file *file, uint64_t vaddr, uint64_t size,
			 struct id_map *targets)
{
	scoped(buffer) bytes = { 0 };

	if (file->header.e_machine != EM_X86_64 && file->header.e_machine != EM_386)
		return;
	for (struct cursor code = elf_file_read_at(file, vaddr, MIN(size, LARGEST_ROUTINE), &bytes);
	     code.left;) {
		size_t length = x86_instruction_size(code, file->word_size);

		vaddr += length;
		note_target(cursor_part(&code, length), vaddr, targets);
	}
}

static bool is_inner(const struct span *routine, const struct span *label,
		     const struct id_map *targets, struct frame_index *frames)
{
	const struct id_entry *use =
		targets->entries.items ? id_map_find(targets, label->start) : NULL;
	struct span frame;

	/* NASM puts the routine's name and a dot before a label's own. */
	if (strchr(label->name, '.'))
		return true;
	if (use && use->number & CALLED)
		return false;
	if (frame_index_seek(frames, label->start, &frame) && frame.start <= label->start)
		return frame.start <= routine->start;
	/* A routine of its own may begin with a loop, so this counts only where routines are
	 * declared as such. */
	return use && !is_local_label(routine);
}

void drop_inner_labels(struct span_list *symbols, struct frame_index *frames)
{
	struct span *items = symbols->items;
	size_t kept = 0;

	for (size_t first = 0, end; first < symbols->count; first = end) {
		scoped(id_map) targets = { 0 };
		struct span routine = items[kept++] = items[first];

		end = first + 1;
		if (!(routine.traits & SPAN_UNSIZED) || routine.traits & SPAN_DATA)
			continue;
		while (end < symbols->count && is_local_label(&items[end]) &&
		       items[end].start < span_end(&routine))
			end++;
		if (end == first + 1)
			continue;
		find_targets(frames->file, routine.start,
			     end < symbols->count ? items[end].start - routine.start : routine.size,
			     &targets);
		for (size_t i = first + 1; i < end; i++)
			if (!is_inner(&routine, &items[i], &targets, frames))
				routine = items[kept++] = items[i];
	}
	symbols->count = kept;
}
