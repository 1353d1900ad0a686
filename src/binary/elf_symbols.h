/* Reads the entries of .symtab and .dynsym. */
#pragma once

#include "elf_private.h"
#include "xperf/binary/spans.h"

/* All zero is empty. Names are borrowed from the file, or from `own_names`. */
struct elf_symbols {
	struct elf_file *file;
	struct buffer entries;
	struct buffer versions;
	struct cursor names; /* ends in a NUL */
	struct buffer own_names; /* for a file without section headers */
};

/* `type` is SHT_SYMTAB or SHT_DYNSYM. False if the file has no such table. */
bool elf_symbols_read(struct elf_symbols *symbols, struct elf_file *file, uint32_t type);
void elf_symbols_clear(struct elf_symbols *symbols);

size_t elf_symbols_count(const struct elf_symbols *symbols);
/* Returns its name: NULL if it has none, or there is no such symbol. */
const char *elf_symbols_get(const struct elf_symbols *symbols, uint64_t index, GElf_Sym *entry);
/* Adds the symbols that lie in code, moved by `bias`. Those of ifuncs also go to `ifuncs`. */
void elf_symbols_add_code(const struct elf_symbols *symbols, uint64_t bias, struct span_list *code,
			  struct span_list *ifuncs);
/* Adds ARM's mapping symbols, which say what follows them. The row of "$d" is 'd', and so on. */
void elf_symbols_add_marks(const struct elf_symbols *symbols, uint64_t bias,
			   struct span_list *marks);
