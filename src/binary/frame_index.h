/* The function ranges of frame_ranges.h, one at a time. Where .eh_frame has a sorted index, only
 * the entries that are asked for are read, which in a large program saves megabytes. */
#pragma once

#include "elf_private.h"
#include "xperf/base/id_map.h"
#include "xperf/binary/spans.h"

/* Set `file` and leave the rest zero. */
struct frame_index {
	struct elf_file *file;
	bool opened;
	bool lost; /* the file changed before all that was needed had been read */

	struct buffer header; /* .eh_frame_hdr */
	uint64_t header_vaddr;
	uint32_t rows; /* 0 if `ranges` is used instead */
	struct id_map size_by_row;

	struct span_list ranges;
};

void frame_index_clear(struct frame_index *index);

/* Gives the range that holds the address, or else the next one. False if there is neither. */
bool frame_index_seek(struct frame_index *index, uint64_t vaddr, struct span *range);
