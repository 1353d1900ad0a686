/* Names the stubs of procedure linkage tables, which have no symbols. Each stub is decoded to find
 * the slot that it jumps through, so no linker's layout is assumed. */
#pragma once

#include "elf_private.h"
#include "xperf/base/string_pool.h"
#include "xperf/binary/spans.h"

/* Whether the section holds stubs that plt_read() can decode. */
bool plt_is_section(const struct elf_file *file, const struct elf_section *section);

/* Fills an empty list with disjoint stubs, named like "puts@plt" where the target is known.
 * `ifuncs` is sorted, and has the address of each one's resolver. The names are kept in `names`. */
void plt_read(struct elf_file *file, const struct span_list *ifuncs, struct string_pool *names,
	      struct span_list *stubs);
