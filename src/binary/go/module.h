/* Finds the record (moduledata) through which Go's runtime reaches its own tables. Sections cannot
 * be relied on for that: an external linker merges them, and some tools remove their headers. */
#pragma once

#include "../elf_private.h"

/* By the first release that had the layout. */
enum go_version {
	GO_1_16,
	GO_1_18,
	GO_1_20,
};

/* In the order of the record. */
enum go_part {
	GO_NAMES,
	GO_UNIT_FILES,
	GO_FILE_NAMES,
	GO_VALUES,
	GO_FUNCTIONS,
	GO_PART_COUNT
};

#define GO_DATA_BASE_CANDIDATES 12

struct go_module {
	enum go_version version;
	uint8_t instruction_unit; /* in bytes */
	uint32_t function_count;
	uint64_t text_vaddr, text_end_vaddr;
	struct {
		uint64_t vaddr, size;
	} parts[GO_PART_COUNT];
	/* Functions refer to their data by offsets from one of these words. Which one it is changes
	 * between releases, even where the table's version does not. */
	uint64_t data_bases[GO_DATA_BASE_CANDIDATES];
};

bool go_module_find(const struct elf_file *file, struct go_module *module);

/* As elf_file_read_at(), with pointers filled in as if the file were loaded where it was linked. */
struct cursor go_read_relocated(const struct elf_file *file, uint64_t vaddr, uint64_t limit,
				struct buffer *bytes);
