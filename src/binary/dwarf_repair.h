/* Mends our copy of a file's debug sections where libdw would go wrong on them.
 * Call these once libdw has opened the file, and before it reads the part in question. */
#pragma once

#include <elfutils/libdw.h>

#include "elf_private.h"

/* libdw reads past the end of a damaged string section that does not end in a NUL. */
void dwarf_repair_strings(const struct elf_file *debug);

/* The linker leaves the lines of discarded functions at address 0, and libdw sorts all rows
 * together, so those of a long one would mingle with a PIE's first code. This moves them away.
 * `offset` is that of a unit's line table; `debug` holds the debug info of `file`. */
void dwarf_repair_lines(const struct elf_file *file, const struct elf_file *debug, uint64_t offset);

/* libdw cannot be told where a .dwo is. Gives the skeleton's full unit from the file at `path`,
 * which for that moment stands in for `name`, the skeleton's string. */
void dwarf_repair_split_unit(const struct elf_file *debug, Dwarf_Die *skeleton, const char *name,
			     const char *path, Dwarf_Die *full);
