/* What the readers of this stage need to know about an elf_file's debug file. */
#pragma once

#include "elf_private.h"

/* The symbols of MiniDebugInfo, or NULL. The caller frees them. */
struct elf_file *elf_file_open_mini_debug(struct elf_file *file);
/* What to add to an address in `debug` to get the address in `file`; not 0 after prelinking. */
uint64_t elf_file_debug_bias(const struct elf_file *file, const struct elf_file *debug);
