#include "xperf/binary/saved_symbols.h"

#include <fcntl.h>

#include "elf_private.h"
#include "kernel_text.h"
#include "spans.h"
#include "xperf/base/file.h"

#define LARGEST_KALLSYMS (256 * MIB)

struct kernel_symbols *kernel_symbols_read_copy(const char *path)
{
	autoclose int fd = file_open_regular(AT_FDCWD, path, 0);
	scoped(buffer) text = { 0 };

	if (fd < 0 || !file_read_all(fd, LARGEST_KALLSYMS, &text))
		return NULL;
	return kernel_symbols_parse(buffer_take_text(&text), NULL);
}

struct code_listing {
	struct elf_file *file; /* holds the names */
	struct span_list symbols;
};

static GElf_Sym read_symbol(const struct elf_file *file, struct cursor *table)
{
	GElf_Sym symbol = { .st_name = cursor_u32(table) };

	if (file->word_size == 4) {
		symbol.st_value = cursor_u32(table);
		symbol.st_size = cursor_u32(table);
	}
	symbol.st_info = cursor_u8(table);
	symbol.st_other = cursor_u8(table);
	symbol.st_shndx = cursor_u16(table);
	if (file->word_size == 8) {
		symbol.st_value = cursor_u64(table);
		symbol.st_size = cursor_u64(table);
	}
	return symbol;
}

static void add_symbol(struct code_listing *listing, const GElf_Sym *symbol, struct cursor names)
{
	const struct elf_file *file = listing->file;

	cursor_bytes(&names, symbol->st_name);

	const char *name = cursor_string(&names);

	if (!*name || !symbol->st_shndx || symbol->st_shndx >= file->sections.count ||
	    GELF_ST_TYPE(symbol->st_info) == STT_SECTION)
		return;

	const GElf_Shdr *section = &file->sections.items[symbol->st_shndx].header;
	uint64_t offset = symbol->st_value - (file->header.e_type == ET_REL ? 0 : section->sh_addr);

	if (offset < section->sh_size)
		span_list_add(&listing->symbols, section->sh_addr + offset,
			      symbol->st_size ?: section->sh_size - offset,
			      symbol->st_size ? 0 : SPAN_UNSIZED, name);
}

struct error *code_listing_open(int fd, const char *path, struct code_listing **listing)
{
	struct elf_file *file;

	TRY(elf_file_open(fd, path, &file));
	*listing = xcalloc(1, sizeof(**listing));
	(*listing)->file = file;

	struct elf_section *section = elf_file_section_of_type(file, SHT_SYMTAB);

	if (!section || section->header.sh_link >= file->sections.count)
		return NULL;

	struct cursor table = elf_file_contents(file, section);
	struct cursor names =
		elf_file_contents(file, &file->sections.items[section->header.sh_link]);

	while (table.left) {
		GElf_Sym symbol = read_symbol(file, &table);

		if (!table.failed)
			add_symbol(*listing, &symbol, names);
	}
	span_list_sort(&(*listing)->symbols);
	span_list_flatten(&(*listing)->symbols);
	return NULL;
}

void code_listing_free(struct code_listing *listing)
{
	if (!listing)
		return;
	span_list_clear(&listing->symbols);
	elf_file_free(listing->file);
	free(listing);
}

bool code_listing_find(const struct code_listing *listing, uint64_t address,
		       struct function *function)
{
	const struct span *symbol = span_list_find(&listing->symbols, address);

	if (symbol)
		*function = (struct function){ .file_offset = symbol->start,
					       .size = symbol->size,
					       .vaddr = symbol->start,
					       .name = symbol->name };
	return symbol;
}
