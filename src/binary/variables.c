#include "xperf/binary/variables.h"

#include <inttypes.h>

#include "debug_file.h"
#include "elf_symbols.h"
#include "xperf/binary/demangle.h"

/* A mapping begins at a page, so its first bytes may be those of another segment. */
static const GElf_Phdr *find_code(const struct elf_file *file, uint64_t file_offset)
{
	vector_for_each(segment, &file->segments)
		if (segment->p_type == PT_LOAD && segment->p_flags & PF_X &&
		    file_offset < segment->p_offset + segment->p_filesz)
			return segment;
	return NULL;
}

static bool is_loaded(const struct elf_file *file, uint64_t vaddr)
{
	vector_for_each(segment, &file->segments)
		if (segment->p_type == PT_LOAD && vaddr - segment->p_vaddr < segment->p_memsz)
			return true;
	return false;
}

static char *search(struct elf_file *file, uint32_t table, uint64_t vaddr)
{
	scoped(elf_symbols) symbols = { 0 };
	size_t count = elf_symbols_read(&symbols, file, table) ? elf_symbols_count(&symbols) : 0;

	for (size_t i = 0; i < count; i++) {
		GElf_Sym entry;
		const char *name = elf_symbols_get(&symbols, i, &entry);
		uint64_t within = vaddr - entry.st_value;

		if (!name || GELF_ST_TYPE(entry.st_info) != STT_OBJECT ||
		    entry.st_shndx == SHN_UNDEF || within >= entry.st_size)
			continue;

		autofree char *readable = demangle(name, DEMANGLE_NORMAL);

		return within ? xasprintf("%s+%#" PRIx64, readable, within) : take(readable);
	}
	return NULL;
}

char *variable_name(struct elf_file *file, const struct debug_search *where, uint64_t file_offset,
		    uint64_t distance)
{
	const GElf_Phdr *code = find_code(file, file_offset);
	uint64_t vaddr = code ? code->p_vaddr - code->p_offset + file_offset + distance : 0;

	if (!code || !is_loaded(file, vaddr))
		return NULL;

	char *name = search(file, SHT_SYMTAB, vaddr) ?: search(file, SHT_DYNSYM, vaddr);
	struct elf_file *debug = name ? NULL : elf_file_debug(file, where);

	return debug ? search(debug, SHT_SYMTAB, vaddr - elf_file_debug_bias(file, debug)) : name;
}
