#include "xperf/binary/symbols.h"

#include "assembly/inner_labels.h"
#include "debug_file.h"
#include "elf_symbols.h"
#include "frame_index.h"
#include "go/table.h"
#include "plt.h"

struct symbol_table {
	struct elf_file *file;
	struct elf_file *mini_debug;
	struct buffer dynamic_names;
	struct string_pool made_names;
	struct span_list symbols;
	struct span_list ifuncs;
	bool only_exports; /* so there may be nameless code right after any symbol */

	/* Read when an address first needs them. */
	struct frame_index frames;
	struct span_list stubs;
	bool stubs_read;
	struct go_table *go;
	bool go_read;
	struct source_map *dwarf;
	bool dwarf_read;
};

static bool add_symbols(struct symbol_table *table, struct elf_file *source, uint32_t type)
{
	scoped(elf_symbols) symbols = { 0 };

	if (!source || !elf_symbols_read(&symbols, source, type))
		return false;
	elf_symbols_add_code(&symbols, elf_file_debug_bias(table->file, source), &table->symbols,
			     &table->ifuncs);
	if (type == SHT_DYNSYM) {
		table->dynamic_names = symbols.own_names;
		symbols.own_names = (struct buffer){ 0 };
	}
	return true;
}

/* Every table but .dynsym. False if there is none. */
static bool add_private_symbols(struct symbol_table *table, const struct debug_search *search)
{
	struct elf_file *file = table->file;
	bool found = add_symbols(table, file, SHT_SYMTAB);

	if (found && elf_file_section(file, ".debug_info"))
		return true;
	if (add_symbols(table, elf_file_debug(file, search), SHT_SYMTAB))
		return true;
	table->mini_debug = elf_file_open_mini_debug(file);
	return add_symbols(table, table->mini_debug, SHT_SYMTAB) || found;
}

bool symbols_go_beyond_exports(struct elf_file *file, const struct debug_search *search)
{
	return elf_file_section_of_type(file, SHT_SYMTAB) || elf_file_debug(file, search) ||
	       elf_file_section(file, ".gnu_debugdata");
}

/* A .symtab has all of .dynsym too, unless it was stripped down to a few chosen names. */
static bool repeats_exports(const struct elf_file *file)
{
	const struct elf_section *all = elf_file_section_of_type(file, SHT_SYMTAB);
	const struct elf_section *exports = elf_file_section_of_type(file, SHT_DYNSYM);

	return all && exports && all->header.sh_size > exports->header.sh_size;
}

struct symbol_table *symbol_table_new(struct elf_file *file, const struct debug_search *search)
{
	struct symbol_table *table = xcalloc(1, sizeof(*table));

	table->file = table->frames.file = file;
	table->only_exports = !add_private_symbols(table, search);
	if (!repeats_exports(file))
		add_symbols(table, file, SHT_DYNSYM);
	vector_for_each(section, &file->sections)
		if (plt_is_section(file, section))
			span_list_add(&table->symbols, section->header.sh_addr,
				      section->header.sh_size, SPAN_STUBS, NULL);
	span_list_sort(&table->ifuncs);
	span_list_sort(&table->symbols);
	drop_inner_labels(&table->symbols, &table->frames);
	span_list_flatten(&table->symbols);
	return table;
}

void symbol_table_free(struct symbol_table *table)
{
	if (!table)
		return;
	span_list_clear(&table->symbols);
	span_list_clear(&table->ifuncs);
	frame_index_clear(&table->frames);
	span_list_clear(&table->stubs);
	go_table_free(table->go);
	source_map_free(table->dwarf);
	string_pool_clear(&table->made_names);
	buffer_clear(&table->dynamic_names);
	elf_file_free(table->mini_debug);
	free(table);
}

static const struct span_list *stubs_of(struct symbol_table *table)
{
	if (!table->stubs_read)
		plt_read(table->file, &table->ifuncs, &table->made_names, &table->stubs);
	table->stubs_read = true;
	return &table->stubs;
}

/* A symbol with no size ends with its unwind range, or else where the next one begins. */
static uint64_t end_of(struct symbol_table *table, const struct span *symbol)
{
	if (symbol->traits & SPAN_DATA)
		return symbol->start;
	if (!(symbol->traits & SPAN_UNSIZED))
		return span_end(symbol);

	struct span frame;
	bool found = frame_index_seek(&table->frames, symbol->start, &frame);

	if (found && frame.start <= symbol->start)
		return MIN(span_end(symbol), span_end(&frame));
	if (table->only_exports || table->frames.lost)
		return symbol->start;
	return found ? MIN(span_end(symbol), frame.start) : span_end(symbol);
}

/* The part of `span` between two addresses. */
static bool clip(const struct span *span, uint64_t low, uint64_t high, struct span *part)
{
	if (!span)
		return false;
	*part = *span;
	part->start = MAX(span->start, low);
	part->size = (uint32_t)(MIN(span_end(span), high) - part->start);
	return true;
}

/* For a file that has lost its symbols but kept its debug info. NULL if that has no name either. */
static const char *name_from_dwarf(struct symbol_table *table, uint64_t vaddr)
{
	const struct source_frame *frames;

	if (!table->dwarf_read && table->only_exports &&
	    elf_file_section(table->file, ".debug_info"))
		table->dwarf = source_map_new(table->file, NULL);
	table->dwarf_read = true;

	size_t count = table->dwarf ? source_map_find(table->dwarf, vaddr, &frames) : 0;

	return count ? frames[count - 1].function : NULL;
}

/* For code that no symbol covers. */
static bool find_unlisted(struct symbol_table *table, uint64_t vaddr, struct span *span)
{
	struct go_function function;

	if (!table->go_read)
		table->go = go_table_new(table->file);
	table->go_read = true;
	if (go_table_find(table->go, vaddr, &function)) {
		*span = (struct span){ .start = function.vaddr,
				       .size = function.size,
				       .name = function.name };
		return true;
	}
	if (!frame_index_seek(&table->frames, vaddr, span) || span->start > vaddr)
		return false;
	span->name = name_from_dwarf(table, span->start);
	return true;
}

static bool find_span(struct symbol_table *table, uint64_t vaddr, struct span *found)
{
	const struct span_list *symbols = &table->symbols;
	const struct span *below = span_list_below(symbols, vaddr);
	uint64_t end = below ? end_of(table, below) : 0;

	if (!below || vaddr >= end) {
		struct span frame;

		return find_unlisted(table, vaddr, &frame) &&
		       clip(&frame, end, span_list_next_start(symbols, vaddr), found);
	}
	if (below->traits & SPAN_STUBS)
		return clip(span_list_find(stubs_of(table), vaddr), below->start, end, found);

	/* Only .symtab spells out versions, and a name should not depend on which table gave it. */
	bool is_plain = table->only_exports || below->traits & SPAN_LOCAL;
	const char *version = is_plain ? NULL : strchr(below->name + 1, '@');

	clip(below, below->start, end, found);
	if (version) {
		autofree char *name = xstrndup(below->name, (size_t)(version - below->name));

		found->name = string_pool_keep(&table->made_names, name);
	}
	return true;
}

bool symbol_table_find_vaddr(struct symbol_table *table, uint64_t vaddr, struct function *function)
{
	struct span span;

	if (!find_span(table, vaddr, &span))
		return false;
	*function = (struct function){ .size = span.size, .vaddr = span.start, .name = span.name };
	return true;
}

bool symbol_table_find(struct symbol_table *table, uint64_t file_offset, struct function *function)
{
	struct function found;
	uint64_t vaddr;

	if (!elf_file_to_vaddr(table->file, file_offset, &vaddr) ||
	    !symbol_table_find_vaddr(table, vaddr, &found) ||
	    !elf_file_to_offset(table->file, found.vaddr, &found.file_offset) ||
	    file_offset - found.file_offset != vaddr - found.vaddr)
		return false;
	*function = found;
	return true;
}
