/* Some loaders map a library straight from an archive, or from the end of another file. */
#pragma once

#include "xperf/collect/track/images.h"

/* Whether a part of a file, by offsets in it, overlaps one of its executable segments. */
bool file_has_code_at(const struct elf_file *file, uint64_t file_offset, uint64_t size);

/* A copy of the ELF file that holds the mapped code, and where in the outer file it starts. NULL if
 * there is none, or the outer file may have changed since it was mapped. For live processes. */
struct elf_file *embedded_file_open(const struct mapper *mapper, const struct mmap_fields *mmap,
				    uint64_t *start);
