#include "elf_symbols.h"

#define VERSION_HIDDEN 0x8000
#define LARGEST_HASH_TABLE (16 * MIB)

static size_t entry_size(const struct elf_file *file)
{
	return file->word_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
}

/* The last symbol is at the end of the chain that starts latest. */
static uint64_t count_by_gnu_hash(const struct elf_file *file, struct cursor table)
{
	uint32_t buckets = cursor_u32(&table);
	uint32_t first_hashed = cursor_u32(&table);
	uint32_t filter_words = cursor_u32(&table);
	uint64_t last = 0;

	cursor_u32(&table);
	cursor_array(&table, filter_words, file->word_size);
	for (uint32_t i = 0; i < buckets && table.left; i++) {
		uint32_t first = cursor_u32(&table);

		last = MAX(last, first);
	}
	if (last < first_hashed)
		return first_hashed;
	cursor_array(&table, last - first_hashed, sizeof(uint32_t));
	while (table.left && !(cursor_u32(&table) & 1))
		last++;
	return last + 1;
}

static uint64_t count_dynamic_symbols(const struct elf_file *file)
{
	scoped(buffer) bytes = { 0 };
	uint64_t vaddr;

	if (elf_file_dynamic(file, DT_GNU_HASH, &vaddr))
		return count_by_gnu_hash(file,
					 elf_file_read_at(file, vaddr, LARGEST_HASH_TABLE, &bytes));
	if (!elf_file_dynamic(file, DT_HASH, &vaddr))
		return 0;

	struct cursor table = elf_file_read_at(file, vaddr, 2 * sizeof(uint32_t), &bytes);

	cursor_u32(&table);
	return cursor_u32(&table);
}

/* As the dynamic loader does, for files whose section headers were removed to save space. */
static void read_by_segments(struct elf_symbols *symbols, const struct elf_file *file)
{
	uint64_t count = count_dynamic_symbols(file);
	uint64_t vaddr;
	uint64_t size;

	if (elf_file_dynamic(file, DT_SYMTAB, &vaddr))
		elf_file_read_at(file, vaddr, count * entry_size(file), &symbols->entries);
	if (elf_file_dynamic(file, DT_VERSYM, &vaddr))
		elf_file_read_at(file, vaddr, count * sizeof(uint16_t), &symbols->versions);
	if (elf_file_dynamic(file, DT_STRTAB, &vaddr) && elf_file_dynamic(file, DT_STRSZ, &size))
		symbols->names = elf_file_read_at(file, vaddr, size, &symbols->own_names);
}

static void read_by_sections(struct elf_symbols *symbols, struct elf_file *file,
			     const GElf_Shdr *table)
{
	const struct elf_section *versions = elf_file_section_of_type(file, SHT_GNU_versym);

	elf_file_read(file, table->sh_offset, table->sh_size, &symbols->entries);
	if (versions && table->sh_type == SHT_DYNSYM)
		elf_file_read(file, versions->header.sh_offset, versions->header.sh_size,
			      &symbols->versions);
	if (table->sh_link < file->sections.count)
		symbols->names = elf_file_contents(file, &file->sections.items[table->sh_link]);
}

bool elf_symbols_read(struct elf_symbols *symbols, struct elf_file *file, uint32_t type)
{
	const struct elf_section *table = elf_file_section_of_type(file, type);

	symbols->file = file;
	if (table)
		read_by_sections(symbols, file, &table->header);
	else if (type == SHT_DYNSYM && !file->sections.count)
		read_by_segments(symbols, file);
	while (symbols->names.left && symbols->names.next[symbols->names.left - 1])
		symbols->names.left--;
	return symbols->entries.size && symbols->names.left;
}

void elf_symbols_clear(struct elf_symbols *symbols)
{
	buffer_clear(&symbols->entries);
	buffer_clear(&symbols->versions);
	buffer_clear(&symbols->own_names);
}

static GElf_Sym next_entry(const struct elf_file *file, struct cursor *entries)
{
	GElf_Sym entry = { .st_name = cursor_u32(entries) };

	if (file->word_size == 4) {
		entry.st_value = cursor_u32(entries);
		entry.st_size = cursor_u32(entries);
	}
	entry.st_info = cursor_u8(entries);
	entry.st_other = cursor_u8(entries);
	entry.st_shndx = cursor_u16(entries);
	if (file->word_size == 8) {
		entry.st_value = cursor_u64(entries);
		entry.st_size = cursor_u64(entries);
	}
	return entry;
}

static const char *name_at(const struct elf_symbols *symbols, uint32_t offset)
{
	struct cursor names = symbols->names;

	cursor_bytes(&names, offset);

	const char *name = (const char *)cursor_bytes(&names, 1);

	return name && *name ? name : NULL;
}

static struct cursor cursor_of(const struct elf_symbols *symbols, const struct buffer *bytes)
{
	return cursor_over(bytes->bytes, bytes->size, symbols->file->order);
}

size_t elf_symbols_count(const struct elf_symbols *symbols)
{
	return symbols->entries.size / entry_size(symbols->file);
}

const char *elf_symbols_get(const struct elf_symbols *symbols, uint64_t index, GElf_Sym *entry)
{
	struct cursor entries = cursor_of(symbols, &symbols->entries);

	cursor_array(&entries, index, entry_size(symbols->file));
	*entry = next_entry(symbols->file, &entries);
	return entries.failed ? NULL : name_at(symbols, entry->st_name);
}

/* How many bytes of code lie between the symbol and the end of its section. */
static uint64_t room_for(const struct elf_file *file, const GElf_Sym *entry)
{
	if (entry->st_shndx == SHN_UNDEF || entry->st_shndx >= SHN_LORESERVE)
		return 0;
	if (!file->sections.count)
		return GELF_ST_TYPE(entry->st_info) == STT_FUNC ? UINT32_MAX : 0;
	if (entry->st_shndx >= file->sections.count)
		return 0;

	const GElf_Shdr *section = &file->sections.items[entry->st_shndx].header;
	uint64_t within = entry->st_value - section->sh_addr;

	if (!(section->sh_flags & SHF_EXECINSTR) || within >= section->sh_size)
		return 0;
	return MIN(section->sh_size - within, UINT32_MAX);
}

/* False for what names no code: ARM's $a, $t, $d and $x, and the markers of assemblers. */
static bool add_type(const GElf_Sym *entry, const char *name, uint32_t *traits)
{
	switch (GELF_ST_TYPE(entry->st_info)) {
	case STT_FUNC:
		return true;
	case STT_GNU_IFUNC:
		*traits |= SPAN_RESOLVER;
		return true;
	case STT_NOTYPE:
		*traits |= SPAN_LABEL;
		return name[0] != '$' && name[0] != '.';
	case STT_OBJECT:
		*traits |= SPAN_DATA | SPAN_UNSIZED;
		return true;
	default:
		return false;
	}
}

/* By name, since in a debug file the section has lost its type. */
static bool defines_versions(const struct elf_file *file)
{
	vector_for_each(section, &file->sections)
		if (strcmp(section->name, ".gnu.version_d") == 0)
			return true;
	return false;
}

static uint32_t binding_of(const GElf_Sym *entry, const char *name, bool has_versions,
			   uint16_t version)
{
	if (GELF_ST_BIND(entry->st_info) == STB_LOCAL)
		return SPAN_LOCAL;

	/* In .symtab, the current version is written name@@VERSION. */
	const char *at = has_versions && !version ? strchr(name, '@') : NULL;
	bool old = (version & VERSION_HIDDEN) || (at && at[1] != '@');

	return (old ? SPAN_OLD_VERSION : 0) |
	       (GELF_ST_BIND(entry->st_info) == STB_WEAK ? SPAN_WEAK : 0);
}

void elf_symbols_add_code(const struct elf_symbols *symbols, uint64_t bias, struct span_list *code,
			  struct span_list *ifuncs)
{
	const struct elf_file *file = symbols->file;
	struct cursor entries = cursor_of(symbols, &symbols->entries);
	struct cursor versions = cursor_of(symbols, &symbols->versions);
	bool has_versions = defines_versions(file);

	vector_reserve(code, code->count + entries.left / entry_size(file));
	while (entries.left >= entry_size(file)) {
		GElf_Sym entry = next_entry(file, &entries);
		uint16_t version = cursor_u16(&versions);

		if (file->header.e_machine == EM_ARM)
			entry.st_value &= ~UINT64_C(1); /* the mark of Thumb code */

		uint64_t room = room_for(file, &entry);
		const char *name = room ? name_at(symbols, entry.st_name) : NULL;
		uint32_t traits = entry.st_size ? 0 : SPAN_UNSIZED;

		if (!name || !add_type(&entry, name, &traits))
			continue;
		traits |= binding_of(&entry, name, has_versions, version);
		span_list_add(code, entry.st_value + bias,
			      entry.st_size ? MIN(entry.st_size, room) : room, traits, name);
		if (traits & SPAN_RESOLVER)
			span_list_add(ifuncs, entry.st_value + bias, 1, traits, name);
	}
}

void elf_symbols_add_marks(const struct elf_symbols *symbols, uint64_t bias,
			   struct span_list *marks)
{
	for (size_t i = 0; i < elf_symbols_count(symbols); i++) {
		GElf_Sym entry;
		const char *name = elf_symbols_get(symbols, i, &entry);

		if (name && name[0] == '$' && name[1] && strchr("atxd", name[1]) &&
		    (!name[2] || name[2] == '.') && room_for(symbols->file, &entry))
			span_list_add_row(marks, entry.st_value + bias, 1, (unsigned char)name[1]);
	}
}

uint64_t elf_file_kernel_start(struct elf_file *file, enum kernel_origin origin)
{
	const GElf_Shdr *text = elf_file_text_header(file);
	scoped(elf_symbols) symbols = { 0 };

	if (origin == KERNEL_FIRST_BYTE && elf_symbols_read(&symbols, file, SHT_SYMTAB)) {
		for (size_t i = 0; i < elf_symbols_count(&symbols); i++) {
			GElf_Sym entry;
			const char *name = elf_symbols_get(&symbols, i, &entry);

			if (name && strcmp(name, "_text") == 0)
				return entry.st_value;
		}
	}
	return text ? text->sh_addr : 0;
}
