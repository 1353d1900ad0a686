/* From a file offset to the function that holds it. */
#pragma once

#include "xperf/base/string_list.h"
#include "xperf/binary/elf_file.h"

struct function {
	uint64_t file_offset;
	uint64_t size;
	uint64_t vaddr; /* of its start, as linked */
	const char *name; /* as in the file, not demangled; NULL if only its range is known */
};

/* Where to look for separate debug files. All zero: the usual places under "/". */
struct debug_search {
	const char *root; /* a directory that stands for "/", tried before "/" itself */
	struct string_list *log; /* if set, gets each place tried and the outcome */
};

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
