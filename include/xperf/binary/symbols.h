/* From a file offset to the function that holds it. */
#pragma once

#include "xperf/binary/debug_file.h"

struct function {
	uint64_t file_offset;
	uint64_t size;
	uint64_t vaddr; /* of its start, as linked */
	const char *name; /* as in the file, not demangled; NULL if only its range is known */
};

/* Whether any table but the dynamic one, which every copy of a build has, may name its code. */
bool symbols_go_beyond_exports(struct elf_file *file, const struct debug_search *search);

struct symbol_table;

/* Uses the symbol tables, a separate debug file, MiniDebugInfo, PLT stubs and unwind ranges.
 * Borrows `file`. A file with none of these gives an empty table. */
NEVER_NULL struct symbol_table *symbol_table_new(struct elf_file *file,
						 const struct debug_search *search);
void symbol_table_free(struct symbol_table *table); /* accepts NULL */
DEFINE_OWNED(symbol_table)

/* False unless a function really covers the offset. The ranges given by one table never overlap,
 * and names last as long as the table. */
bool symbol_table_find(struct symbol_table *table, uint64_t file_offset, struct function *function);
/* The same by address, which works in a debug file too. Leaves the function's file offset 0. */
bool symbol_table_find_vaddr(struct symbol_table *table, uint64_t vaddr, struct function *function);
