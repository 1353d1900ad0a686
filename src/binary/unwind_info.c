#include "xperf/binary/unwind_info.h"

#include "debug_file.h"
#include "elf_symbols.h"
#include "frame_index.h"
#include "go/rules.h"
#include "unwind/unwind_cfi.h"
#include "unwind/unwind_exidx.h"
#include "unwind/v8_builtins.h"
#include "xperf/base/text.h"

#define FUNCTION_PADDING_LIMIT 64
#define THROWING_FUNCTION "uw_install_context_1" /* libgcc's */

/* The C library's functions that call main() and a thread's function. They are static, so in the
 * shared library they are known only as what comes just before an exported one. */
static const struct startup_name {
	const char *name;
	bool or_before;
} startup_names[] = {
	{ "__libc_start_call_main", false },
	{ "start_thread", false },
	{ "__libc_start_main", true },
	{ "pthread_create", true },
};

struct debug_frame {
	bool opened;
	Dwarf *dwarf;
};

struct unwind_info {
	struct elf_file *file;
	char *search_root;
	const struct unwind_arch *arch;
	struct rule_cache *rules;

	bool eh_frame_opened;
	Dwarf_CFI *eh_frame;
	struct debug_frame own, separate;
	struct buffer exidx;
	struct frame_index functions;
	struct v8_builtins builtins;
	struct go_table *go;

	struct span throwing; /* THROWING_FUNCTION, in a static program */
	bool runtime_sought;
	struct span_list startup;
	bool roots_sought;
	struct span_list roots;
};

static Dwarf_CFI *eh_frame_of(struct unwind_info *info)
{
	if (!info->eh_frame_opened && !elf_file_changed(info->file)) {
		info->eh_frame = dwarf_getcfi_elf(info->file->elf);
		if (info->eh_frame && elf_file_changed(info->file))
			dwarf_cfi_end(take(info->eh_frame));
	}
	info->eh_frame_opened = true;
	return info->eh_frame;
}

/* libdw reads every debug section on opening a file, so it is spared those without this one. */
static Dwarf_CFI *debug_frame_of(struct debug_frame *frame, struct elf_file *file)
{
	if (!frame->opened && !elf_file_changed(file) &&
	    (elf_file_section(file, ".debug_frame") || elf_file_section(file, ".zdebug_frame"))) {
		frame->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
		if (elf_file_changed(file))
			dwarf_end(take(frame->dwarf));
	}
	frame->opened = true;
	return frame->dwarf ? dwarf_getcfi(frame->dwarf) : NULL;
}

static bool debug_rule(struct unwind_info *info, uint64_t vaddr, struct unwind_rule *rule)
{
	const struct register_roles *roles = unwind_arch_registers(info->arch);

	if (unwind_rule_from_cfi(debug_frame_of(&info->own, info->file), roles, vaddr, rule))
		return true;
	struct elf_file *debug =
		elf_file_debug(info->file, &(struct debug_search){ .root = info->search_root });

	return debug && unwind_rule_from_cfi(debug_frame_of(&info->separate, debug), roles,
					     vaddr - elf_file_debug_bias(info->file, debug), rule);
}

static void seek_go_roots(struct unwind_info *info)
{
	scoped(elf_symbols) symbols = { 0 };
	scoped(span_list) code = { 0 };
	scoped(span_list) ifuncs = { 0 };

	if (info->go || !elf_file_is_go(info->file) ||
	    !elf_symbols_read(&symbols, info->file, SHT_SYMTAB))
		return;
	elf_symbols_add_code(&symbols, 0, &code, &ifuncs);
	vector_for_each(symbol, &code)
		if (go_symbol_is_root(symbol->name))
			span_list_add(&info->roots, symbol->start, symbol->size, 0, NULL);
	span_list_sort(&info->roots);
}

static bool is_root(struct unwind_info *info, uint64_t vaddr)
{
	if (!info->roots_sought)
		seek_go_roots(info);
	info->roots_sought = true;
	return span_list_find(&info->roots, vaddr);
}

static bool exact_rule(void *context, uint64_t file_offset, struct unwind_rule *rule)
{
	struct unwind_info *info = context;
	const struct register_roles *roles = unwind_arch_registers(info->arch);
	uint64_t vaddr;

	if (!elf_file_to_vaddr(info->file, file_offset, &vaddr))
		return false;
	if (is_root(info, vaddr)) {
		rule->kind = RULE_ROOT;
		return true;
	}
	if (unwind_rule_from_go(info->go, info->arch, info->file->word_size, vaddr, rule) ||
	    unwind_rule_from_cfi(eh_frame_of(info), roles, vaddr, rule))
		return true;
	if (v8_builtins_rule(&info->builtins, info->file, vaddr, rule))
		return true;
	/* ARM compilers leave epilogues out of .debug_frame, or parts of them. */
	if (info->file->header.e_machine == EM_ARM || !debug_rule(info, vaddr, rule))
		return false;
	if (!info->go && elf_file_is_go(info->file))
		rule->go_role = GO_ORDINARY;
	return true;
}

static bool call_rule(void *context, uint64_t file_offset, struct unwind_rule *rule)
{
	struct unwind_info *info = context;
	uint64_t vaddr;

	return info->file->header.e_machine == EM_ARM &&
	       elf_file_to_vaddr(info->file, file_offset, &vaddr) &&
	       (unwind_rule_from_exidx(info->file, &info->exidx, vaddr, rule) ||
		debug_rule(info, vaddr, rule));
}

static size_t read_code(void *context, uint64_t file_offset, void *bytes, size_t size)
{
	const struct elf_file *file = ((struct unwind_info *)context)->file;
	scoped(buffer) part = { 0 };

	if (file_offset >= file->size)
		return 0;
	struct cursor code =
		elf_file_read(file, file_offset, MIN(size, file->size - file_offset), &part);

	if (code.left)
		memcpy(bytes, code.next, code.left);
	return code.left;
}

static bool find_function(void *context, uint64_t file_offset, uint64_t *start)
{
	struct unwind_info *info = context;
	struct go_function function;
	struct span range;
	uint64_t vaddr;

	if (!elf_file_to_vaddr(info->file, file_offset, &vaddr))
		return false;
	if (go_table_find(info->go, vaddr, &function)) {
		*start = file_offset - (vaddr - function.vaddr);
		return true;
	}
	/* One entry of ARM's index covers all neighbours that unwind alike. */
	if (info->file->header.e_machine == EM_ARM ||
	    !frame_index_seek(&info->functions, vaddr, &range) || range.start > vaddr)
		return false;
	*start = file_offset - (vaddr - range.start);
	return true;
}

static void add_startup(struct unwind_info *info, uint64_t vaddr)
{
	struct span range;

	if (frame_index_seek(&info->functions, vaddr, &range))
		span_list_add(&info->startup, range.start, range.size, 0, NULL);
}

/* Finds the few functions of the C and C++ runtimes that a chain of frame pointers cannot pass. */
static void seek_runtime(struct unwind_info *info)
{
	scoped(elf_symbols) symbols = { 0 };
	scoped(span_list) code = { 0 };
	scoped(span_list) ifuncs = { 0 };
	uint64_t ignored;

	if (info->runtime_sought)
		return;
	info->runtime_sought = true;

	bool is_static = !elf_file_dynamic(info->file, DT_NEEDED, &ignored);

	if ((!is_static && elf_file_is_program(info->file)) ||
	    !elf_symbols_read(&symbols, info->file, is_static ? SHT_SYMTAB : SHT_DYNSYM))
		return;
	elf_symbols_add_code(&symbols, 0, &code, &ifuncs);
	vector_for_each(symbol, &code) {
		if (symbol->name && strcmp(symbol->name, THROWING_FUNCTION) == 0)
			info->throwing = *symbol;
		for (size_t i = 0; i < ARRAY_SIZE(startup_names); i++) {
			if (!symbol->name || strcmp(symbol->name, startup_names[i].name) != 0)
				continue;
			add_startup(info, symbol->start);
			if (startup_names[i].or_before && !is_static)
				add_startup(info, symbol->start - FUNCTION_PADDING_LIMIT);
		}
	}
}

static bool is_startup(void *context, uint64_t file_offset)
{
	struct unwind_info *info = context;
	uint64_t vaddr;

	seek_runtime(info);
	vector_for_each(range, &info->startup)
		if (elf_file_to_vaddr(info->file, file_offset, &vaddr) &&
		    vaddr - range->start < range->size)
			return true;
	return false;
}

static bool is_throwing(void *context, uint64_t file_offset)
{
	struct unwind_info *info = context;
	const char *name = path_base_name(info->file->path);
	uint64_t vaddr;

	/* These are stripped, so there is no telling which of their functions it is. */
	if (text_starts_with(name, "libgcc_s.") || text_starts_with(name, "libunwind."))
		return true;
	seek_runtime(info);
	return elf_file_to_vaddr(info->file, file_offset, &vaddr) &&
	       vaddr - info->throwing.start < info->throwing.size;
}

/* Linkers give libraries an entry too. Of those, only the dynamic loader needs no other. */
static uint64_t entry_offset(const struct elf_file *file)
{
	uint64_t offset, ignored;
	bool starts = elf_file_is_program(file) || !elf_file_dynamic(file, DT_NEEDED, &ignored);

	return starts && file->header.e_entry &&
			       elf_file_to_offset(file, file->header.e_entry, &offset)
		       ? offset
		       : 0;
}

struct unwind_info *unwind_info_new(struct elf_file *file, const struct debug_search *search)
{
	struct unwind_info *info = xcalloc(1, sizeof(*info));
	struct go_table *go = go_table_new(file);
	struct rule_source source = {
		.context = info,
		.exact_rule = exact_rule,
		.call_rule = call_rule,
		.read_code = read_code,
		.is_startup = is_startup,
		.find_function = find_function,
		.is_stripped_go = !go && elf_file_is_go(file) && !elf_file_section(file, ".symtab"),
		.is_throwing = is_throwing,
		.entry_offset = entry_offset(file),
	};

	info->file = info->functions.file = file;
	info->go = go;
	info->search_root = search && search->root ? xstrdup(search->root) : NULL;
	info->arch =
		file->order == ORDER_LITTLE ? unwind_arch_for_elf(file->header.e_machine) : NULL;
	info->rules = info->arch ? rule_cache_new(info->arch, &source) : NULL;
	return info;
}

void unwind_info_free(struct unwind_info *info)
{
	if (!info)
		return;
	rule_cache_free(info->rules);
	dwarf_cfi_end(info->eh_frame);
	dwarf_end(info->own.dwarf);
	dwarf_end(info->separate.dwarf);
	go_table_free(info->go);
	buffer_clear(&info->exidx);
	v8_builtins_clear(&info->builtins);
	frame_index_clear(&info->functions);
	span_list_clear(&info->startup);
	span_list_clear(&info->roots);
	free(info->search_root);
	free(info);
}

struct rule_cache *unwind_info_rules(struct unwind_info *info)
{
	return info->rules;
}
