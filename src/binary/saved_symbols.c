#include "xperf/binary/saved_symbols.h"

#include "elf_symbols.h"
#include "xperf/base/file.h"

#define LARGEST_KALLSYMS (256 * MIB)

struct kernel_symbols *kernel_symbols_read_copy(int fd)
{
	autoclose int copy = fd;
	scoped(buffer) text = { 0 };

	if (copy < 0 || !file_read_all(copy, LARGEST_KALLSYMS, &text))
		return NULL;
	return kernel_symbols_parse(buffer_take_text(&text), NULL);
}

struct code_listing {
	struct elf_file *file; /* holds the names */
	struct span_list symbols;
};

static void add_symbol(struct code_listing *listing, const GElf_Sym *symbol, const char *name)
{
	const struct elf_file *file = listing->file;

	if (!name || !symbol->st_shndx || symbol->st_shndx >= file->sections.count ||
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

	scoped(elf_symbols) symbols = { 0 };

	elf_symbols_read(&symbols, file, SHT_SYMTAB);
	for (size_t i = 0; i < elf_symbols_count(&symbols); i++) {
		GElf_Sym symbol;
		const char *name = elf_symbols_get(&symbols, i, &symbol);

		add_symbol(*listing, &symbol, name);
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
