/* From an address in a file's data to the variable that holds it. */
#pragma once

#include "xperf/binary/debug_file.h"

/* Of the address that lies `distance` above the start of a mapping of code from `file_offset`.
 * Gives "NAME" or "NAME+0x28", demangled, or NULL if no symbol covers it. It reads the whole symbol
 * table, so remember the answer. The caller frees it. */
char *variable_name(struct elf_file *file, const struct debug_search *where, uint64_t file_offset,
		    uint64_t distance);
