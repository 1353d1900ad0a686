#include "xperf/binary/source.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

#include "debug_file.h"
#include "dwarf_repair.h"
#include "go/table.h"
#include "split_dwarf.h"
#include "xperf/base/text.h"
#include "xperf/binary/spans.h"

#define DEEPEST_NESTING 1024

/* A function, or a call inlined into one. */
struct scope {
	Dwarf_Die die;
	uint32_t caller; /* NO_INDEX unless it is inlined */
};

struct unit {
	Dwarf_Die die; /* with split DWARF, the skeleton's, which has the line table */
	bool indexed;
	VECTOR(struct scope) scopes;
	struct span_list innermost; /* rows of `scopes` */
};

struct source_map {
	struct elf_file *file;
	struct elf_file *debug; /* may be `file` itself */
	struct debug_search search;
	uint64_t bias;
	Dwarf *dwarf;
	struct elf_file *supplement_file;
	Dwarf *supplement;
	bool lacks_supplement;
	VECTOR(struct unit) units;
	struct span_list unit_spans; /* rows of `units` */
	struct go_table *go; /* serves where DWARF does not */
	struct string_pool paths;
	VECTOR(struct source_frame) frames;
};

/* libdw reads every section now, and decompresses those that it can. */
static Dwarf *open_dwarf(struct elf_file *file)
{
	vector_for_each(section, &file->sections)
		if (section->header.sh_flags & SHF_COMPRESSED)
			elf_file_contents(file, section);

	Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);

	dwarf_repair_strings(file);
	if (!elf_file_changed(file))
		return dwarf;
	dwarf_end(dwarf);
	return NULL;
}

/* Code that the linker discarded keeps its debug info, at an address where no code is. */
static bool add_ranges(const struct source_map *map, Dwarf_Die *die, size_t row,
		       struct span_list *spans)
{
	size_t first = spans->count;
	Dwarf_Addr base;
	Dwarf_Addr start;
	Dwarf_Addr end;

	for (ptrdiff_t next = 0; (next = dwarf_ranges(die, next, &base, &start, &end)) > 0;) {
		if (!start || !elf_file_code_after(map->file, start + map->bias) || end <= start)
			continue;
		if (spans->count > first && span_end(vector_last(spans)) == start)
			start = spans->items[--spans->count].start;
		span_list_add_row(spans, start, end - start, row);
	}
	return spans->count > first;
}

/* .debug_aranges would be quicker, but clang does not write it. */
static void list_units(struct source_map *map)
{
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;

	while (dwarf_get_units(map->dwarf, unit, &unit, NULL, &type, &die, NULL) == 0)
		if ((type == DW_UT_compile || type == DW_UT_skeleton) &&
		    add_ranges(map, &die, map->units.count, &map->unit_spans))
			vector_push(&map->units, { .die = die });
	span_list_sort(&map->unit_spans);
	span_list_flatten(&map->unit_spans);
}

struct source_map *source_map_new(struct elf_file *file, const struct debug_search *search)
{
	struct elf_file *debug = elf_file_with_dwarf(file, search);
	owned(source_map) map = xcalloc(1, sizeof(*map));

	map->go = go_table_new(file);
	if (!debug || !(map->dwarf = open_dwarf(debug)))
		return map->go ? take(map) : NULL;
	map->file = file;
	map->debug = debug;
	if (search)
		map->search = *search;
	map->bias = elf_file_debug_bias(file, debug);
	map->supplement_file = elf_file_open_supplement(debug, search);
	if (map->supplement_file && (map->supplement = open_dwarf(map->supplement_file)))
		dwarf_setalt(map->dwarf, map->supplement);
	else
		map->lacks_supplement = elf_file_section(debug, ".gnu_debugaltlink");
	list_units(map);
	return map->units.count || map->go ? take(map) : NULL;
}

void source_map_free(struct source_map *map)
{
	if (!map)
		return;
	vector_for_each(unit, &map->units) {
		vector_clear(&unit->scopes);
		span_list_clear(&unit->innermost);
	}
	vector_clear(&map->units);
	vector_clear(&map->frames);
	span_list_clear(&map->unit_spans);
	string_pool_clear(&map->paths);
	go_table_free(map->go);
	dwarf_end(map->dwarf);
	dwarf_end(map->supplement);
	elf_file_free(map->supplement_file);
	free(map);
}

/* Returns the scope that the entry's children are in. */
static uint32_t add_scope(const struct source_map *map, struct unit *unit, Dwarf_Die *die,
			  uint32_t around)
{
	int tag = dwarf_tag(die);
	bool inlined = tag == DW_TAG_inlined_subroutine;

	if (!inlined && tag != DW_TAG_subprogram)
		return around;
	if ((inlined && around == NO_INDEX) ||
	    !add_ranges(map, die, unit->scopes.count, &unit->innermost))
		return inlined ? around : NO_INDEX;
	vector_push(&unit->scopes, { *die, inlined ? around : NO_INDEX });
	return (uint32_t)unit->scopes.count - 1;
}

/* One walk of the whole unit. Callers come first, so among equal starts the innermost is last. */
static void index_unit(const struct source_map *map, struct unit *unit)
{
	VECTOR(struct scope) pending = { 0 };
	Dwarf_Die root = unit->die;
	Dwarf_Die split;
	Dwarf_Die child;

	if (!map->lacks_supplement && split_dwarf_link(map->debug, &root, &map->search, &split))
		root = split;
	if (dwarf_child(&root, &child) == 0)
		vector_push(&pending, { child, NO_INDEX });
	while (pending.count) {
		struct scope *next = vector_last(&pending);
		uint32_t scope = add_scope(map, unit, &next->die, next->caller);
		bool descend =
			pending.count < DEEPEST_NESTING && dwarf_child(&next->die, &child) == 0;

		if (dwarf_siblingof(&next->die, &next->die) != 0)
			pending.count--;
		if (descend)
			vector_push(&pending, { child, scope });
	}
	vector_clear(&pending);
	span_list_order(&unit->innermost);
	span_list_flatten(&unit->innermost);
}

static void prepare_lines(const struct source_map *map, struct unit *unit)
{
	Dwarf_Attribute attribute;
	Dwarf_Word offset;

	if (dwarf_formudata(dwarf_attr(&unit->die, DW_AT_stmt_list, &attribute), &offset) == 0)
		dwarf_repair_lines(map->file, map->debug, offset);
}

static const char *text_of(const struct source_map *map, Dwarf_Die *die, unsigned int name)
{
	Dwarf_Attribute attribute;

	/* libdw would seek the supplement by name alone, and might find another build's. */
	if (map->lacks_supplement)
		return NULL;
	return dwarf_formstring(dwarf_attr_integrate(die, name, &attribute));
}

static const char *linkage_name(const struct source_map *map, Dwarf_Die *die)
{
	return text_of(map, die, DW_AT_linkage_name) ?: text_of(map, die, DW_AT_MIPS_linkage_name);
}

static const char *full_path(struct source_map *map, struct unit *unit, const char *path)
{
	const char *directory = text_of(map, &unit->die, DW_AT_comp_dir);

	if (!path || path[0] == '/' || !directory || !*directory ||
	    (text_starts_with(path, directory) && path[strlen(directory)] == '/'))
		return path;

	autofree char *joined = xasprintf("%s/%s", directory, path);

	return string_pool_keep(&map->paths, joined);
}

static struct source_frame line_at(struct source_map *map, struct unit *unit, uint64_t address)
{
	Dwarf_Line *line = dwarf_getsrc_die(&unit->die, address);
	int number;

	if (!line || dwarf_lineno(line, &number) != 0)
		return (struct source_frame){ 0 };
	return (struct source_frame){
		.file = full_path(map, unit, dwarf_linesrc(line, NULL, NULL)),
		.line = (uint32_t)number,
	};
}

static struct source_frame call_site(struct source_map *map, struct unit *unit, Dwarf_Die *call)
{
	struct source_frame frame = { 0 };
	Dwarf_Attribute attribute;
	Dwarf_Files *files;
	Dwarf_Word value;

	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &attribute), &value) == 0)
		frame.line = (uint32_t)value;
	if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &attribute), &value) == 0 &&
	    dwarf_getsrcfiles(&unit->die, &files, NULL) == 0)
		frame.file = full_path(map, unit, dwarf_filesrc(files, value, NULL, NULL));
	return frame;
}

size_t source_map_find(struct source_map *map, uint64_t vaddr, const struct source_frame **frames)
{
	const struct span *span = span_list_find(&map->unit_spans, vaddr - map->bias);

	*frames = NULL;
	if (!span)
		return go_table_source(map->go, vaddr, frames);

	struct unit *unit = &map->units.items[span->row];

	if (!unit->indexed) {
		prepare_lines(map, unit);
		index_unit(map, unit);
		unit->indexed = true;
	}

	struct source_frame frame = line_at(map, unit, vaddr - map->bias);

	span = span_list_find(&unit->innermost, vaddr - map->bias);
	map->frames.count = 0;
	if (!span && frame.file)
		vector_push(&map->frames, frame);
	for (uint32_t row = span ? span->row : NO_INDEX; row != NO_INDEX;) {
		struct scope *scope = &unit->scopes.items[row];

		frame.own_name = text_of(map, &scope->die, DW_AT_name);
		frame.function = linkage_name(map, &scope->die) ?: frame.own_name;
		vector_push(&map->frames, frame);
		frame = call_site(map, unit, &scope->die);
		row = scope->caller;
	}
	*frames = map->frames.items;
	return map->frames.count;
}

void source_map_list_files(struct source_map *map, struct string_pool *paths)
{
	Dwarf_Files *files;
	size_t count;

	vector_for_each(unit, &map->units) {
		prepare_lines(map, unit);
		if (dwarf_getsrcfiles(&unit->die, &files, &count) != 0)
			continue;
		for (size_t i = 0; i < count; i++) {
			const char *path =
				full_path(map, unit, dwarf_filesrc(files, i, NULL, NULL));

			if (path)
				string_pool_keep(paths, path);
		}
	}
}

void source_list_split_files(struct elf_file *debug, const struct debug_search *search,
			     struct string_list *found, struct string_list *written)
{
	/* dwz leaves split DWARF alone, and libdw would seek its supplement unchecked. */
	Dwarf *dwarf = elf_file_section(debug, ".debug_addr") &&
				       !elf_file_section(debug, ".gnu_debugaltlink")
			       ? open_dwarf(debug)
			       : NULL;
	Dwarf_CU *unit = NULL;
	Dwarf_Die die;
	uint8_t type;

	while (dwarf && dwarf_get_units(dwarf, unit, &unit, NULL, &type, &die, NULL) == 0) {
		autofree char *path = type == DW_UT_skeleton ? split_dwarf_path(&die) : NULL;
		owned(elf_file) file = path ? split_dwarf_open(debug, &die, search) : NULL;

		if (path) {
			string_list_add(found, "%s", file ? file->path : "");
			string_list_add(written, "%s", path);
		}
	}
	dwarf_end(dwarf);
}
