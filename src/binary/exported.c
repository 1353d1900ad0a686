#include "xperf/binary/exported.h"

#include "elf_symbols.h"

void exported_find(struct elf_file *file, struct exported *symbols, size_t count)
{
	scoped(elf_symbols) table = { 0 };
	size_t rows = elf_symbols_read(&table, file, SHT_DYNSYM) ? elf_symbols_count(&table) : 0;

	for (size_t row = 0; row < rows; row++) {
		GElf_Sym entry;
		const char *name = elf_symbols_get(&table, row, &entry);

		for (size_t i = 0; name && entry.st_shndx != SHN_UNDEF && i < count; i++) {
			if (strcmp(name, symbols[i].name) != 0)
				continue;
			symbols[i].vaddr = entry.st_value;
			symbols[i].size = entry.st_size;
		}
	}
}

/* A mapping begins at a page, so its first bytes may be those of another segment. */
bool exported_bias(const struct elf_file *file, uint64_t file_offset, uint64_t start,
		   uint64_t *bias)
{
	vector_for_each(segment, &file->segments) {
		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) ||
		    file_offset >= segment->p_offset + segment->p_filesz)
			continue;
		*bias = start - (segment->p_vaddr - segment->p_offset + file_offset);
		return true;
	}
	return false;
}
