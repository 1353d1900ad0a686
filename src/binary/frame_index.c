#include "frame_index.h"

#include "frame_ranges.h"
#include "xperf/base/bisect.h"

/* Version 1 with the encodings that every linker uses: rows are signed 32-bit distances. */
#define USUAL_START "\x01\x1b\x03\x3b"
#define HEADER_SIZE 12
#define ROW_SIZE 8
/* Past this many, and a 128th of all, reading them one at a time is the dearer way. */
#define FEW_ROWS 256

enum column {
	FUNCTION,
	ENTRY
};

static uint64_t cell(const struct frame_index *index, uint32_t row, enum column column)
{
	struct cursor bytes =
		cursor_over(index->header.bytes, index->header.size, index->file->order);

	cursor_bytes(&bytes, HEADER_SIZE + (uint64_t)row * ROW_SIZE + column * sizeof(uint32_t));
	return index->header_vaddr + (uint64_t)(int32_t)cursor_u32(&bytes);
}

/* Returns the number of rows; 0 unless the index is sound and no other table adds to it. */
static uint32_t read_header(struct frame_index *index)
{
	const struct elf_file *file = index->file;
	const GElf_Phdr *segment = elf_file_segment(file, PT_GNU_EH_FRAME);

	if (!segment || elf_file_section(file, ".debug_frame") || file->header.e_machine == EM_ARM)
		return 0;
	index->header_vaddr = segment->p_vaddr;

	struct cursor bytes =
		elf_file_read(file, segment->p_offset, segment->p_filesz, &index->header);
	const uint8_t *start = cursor_bytes(&bytes, 8);
	uint32_t rows = cursor_u32(&bytes);

	cursor_array(&bytes, rows, ROW_SIZE);
	if (bytes.failed || memcmp(start, USUAL_START, 4) != 0)
		return 0;
	for (uint32_t row = 1; row < rows; row++)
		if (cell(index, row, FUNCTION) < cell(index, row - 1, FUNCTION))
			return 0;
	return rows;
}

static void read_everything(struct frame_index *index)
{
	index->rows = 0;
	frame_ranges_read(index->file, &index->ranges);
	index->lost = elf_file_changed(index->file);
}

/* The usual encoding is taken for granted if it gives the address that the index has. */
static bool read_size(const struct frame_index *index, uint32_t row, uint64_t *size)
{
	scoped(buffer) bytes = { 0 };
	uint64_t vaddr = cell(index, row, ENTRY) + 8; /* after its length and its CIE */
	struct cursor entry = elf_file_read_at(index->file, vaddr, 8, &bytes);
	uint64_t start = vaddr + (uint64_t)(int32_t)cursor_u32(&entry);

	*size = cursor_u32(&entry);
	if (row + 1 < index->rows)
		*size = MIN(*size, cell(index, row + 1, FUNCTION) - start);
	return !entry.failed && start == cell(index, row, FUNCTION) && *size && *size <= INT32_MAX;
}

static bool read_row(struct frame_index *index, uint32_t row, struct span *range)
{
	uint64_t *size = &id_map_put(&index->size_by_row, row)->number;

	if (!*size && (index->size_by_row.entries.count > MAX(index->rows / 128, FEW_ROWS) ||
		       !read_size(index, row, size))) {
		read_everything(index);
		return false;
	}
	*range = (struct span){ .start = cell(index, row, FUNCTION), .size = (uint32_t)*size };
	return true;
}

static bool seek_row(struct frame_index *index, uint64_t vaddr, struct span *range)
{
	uint32_t rank = bisect(row, index->rows, cell(index, row, FUNCTION) <= vaddr);

	if (rank && read_row(index, rank - 1, range) && vaddr < span_end(range))
		return true;
	return rank < index->rows && read_row(index, rank, range);
}

bool frame_index_seek(struct frame_index *index, uint64_t vaddr, struct span *range)
{
	if (!index->opened && !(index->rows = read_header(index)))
		read_everything(index);
	index->opened = true;
	if (seek_row(index, vaddr, range))
		return true;

	const struct span_list *ranges = &index->ranges;
	const struct span *found = span_list_find(ranges, vaddr);

	if (!found)
		found = span_list_find(ranges, span_list_next_start(ranges, vaddr));
	if (found)
		*range = *found;
	return found;
}

void frame_index_clear(struct frame_index *index)
{
	buffer_clear(&index->header);
	id_map_clear(&index->size_by_row);
	span_list_clear(&index->ranges);
}
