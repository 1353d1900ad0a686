/* The .dwo files that -gsplit-dwarf leaves beside the objects, one for each skeleton unit, and
 * the .dwp into which they may have been packed. */
#pragma once

#include <elfutils/libdw.h>

#include "elf_private.h"

/* Where the compiler wrote it; NULL if the unit is no skeleton. The caller frees it. */
char *split_dwarf_path(Dwarf_Die *skeleton);

/* The unit's own .dwo, a .dwp that has it, or NULL. `debug` holds the skeleton. The caller frees
 * it. */
struct elf_file *split_dwarf_open(const struct elf_file *debug, Dwarf_Die *skeleton,
				  const struct debug_search *search);

/* Gives the full unit behind a skeleton. False if there is none. */
bool split_dwarf_link(const struct elf_file *debug, Dwarf_Die *skeleton,
		      const struct debug_search *search, Dwarf_Die *full);
