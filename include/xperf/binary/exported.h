/* From a name that a file exports to where it lies in a process. */
#pragma once

#include "xperf/binary/elf_file.h"

struct exported {
	const char *name;
	uint64_t vaddr; /* as linked; 0 if the file does not define it */
	uint64_t size;
};

/* Fills in each of them, in one pass over the dynamic symbols, which stripping leaves. */
void exported_find(struct elf_file *file, struct exported *symbols, size_t count);

/* What to add to a linked address, given that the file's code from `file_offset` is mapped at
 * `start`. False if it has no code there. */
bool exported_bias(const struct elf_file *file, uint64_t file_offset, uint64_t start,
		   uint64_t *bias);
