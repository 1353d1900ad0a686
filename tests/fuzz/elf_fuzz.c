/* A whole ELF file: symbols, PLT stubs, unwind tables, MiniDebugInfo and source lines. */
#include <fcntl.h>

#include "../../src/binary/elf_private.h"
#include "fuzz/unwinding.h"
#include "support/specimen.h"
#include "xperf/binary/saved_symbols.h"
#include "xperf/binary/source.h"
#include "xperf/binary/unwind_info.h"

enum {
	PROBES = 24
};

void fuzz_seeds(void)
{
	static const char *const flags[] = { "-g -fno-asynchronous-unwind-tables",
					     "-s -funwind-tables" };

	for (size_t i = 0; i < FUZZ_MACHINE_COUNT * ARRAY_SIZE(flags); i++) {
		fuzz_build_specimen(&fuzz_machines[i / ARRAY_SIZE(flags)],
				    flags[i % ARRAY_SIZE(flags)]);
		fuzz_seed_file("specimen");
	}
	fuzz_build_specimen(&fuzz_machines[0], "-gdwarf-4 -gz=zlib");
	fuzz_seed_file("specimen");
	specimen_run("objcopy --only-keep-debug specimen debug && xz -k debug && objcopy -S "
		     "--add-section .gnu_debugdata=debug.xz --add-gnu-debuglink=debug specimen");
	fuzz_seed_file("specimen");
}

static void unwind_from(const struct elf_file *file, struct unwind_info *info, uint64_t offset)
{
	for (size_t i = 0; i < FUZZ_MACHINE_COUNT; i++) {
		scoped(buffer) thread = { 0 };

		if (fuzz_machines[i].elf_machine != file->header.e_machine)
			continue;
		fuzz_put_thread(&thread, &fuzz_machines[i], offset);
		fuzz_unwind(&fuzz_machines[i], unwind_info_rules(info), file->size,
			    cursor_over(thread.bytes, thread.size, ORDER_LITTLE));
		return;
	}
}

static void probe(const struct elf_file *file, struct symbol_table *symbols,
		  struct source_map *sources, uint64_t offset)
{
	const struct source_frame *frames = NULL;
	struct function function;
	uint64_t vaddr;
	size_t depth = sources && elf_file_to_vaddr(file, offset, &vaddr)
			       ? source_map_find(sources, vaddr, &frames)
			       : 0;

	/* Copying a name shows whether it ends inside its memory. */
	if (symbol_table_find(symbols, offset, &function)) {
		fuzz_require(offset - function.file_offset < function.size);
		free(xstrdup(function.name ?: ""));
	}
	while (depth--)
		free(xasprintf("%s%s", frames[depth].function ?: "", frames[depth].file ?: ""));
}

/* As OProfile's lists of generated code are read. */
static void list_code(struct cursor input, uint64_t address)
{
	struct code_listing *listing = NULL;
	struct function function;

	fuzz_write_file("listing", input);
	if (fuzz_succeeds(code_listing_open(open("listing", O_RDONLY | O_CLOEXEC), "listing",
					    &listing)) &&
	    code_listing_find(listing, address, &function))
		free(xstrdup(function.name ?: ""));
	code_listing_free(listing);
}

void fuzz_one(struct cursor input)
{
	const struct debug_search search = { 0 };
	owned(elf_file) file = NULL;

	if (!fuzz_succeeds(elf_file_from_memory(input.next, input.left, "/none/elf", &file)))
		return;
	elf_file_id(file);

	owned(symbol_table) symbols = symbol_table_new(file, &search);
	owned(source_map) sources = source_map_new(file, &search);
	struct unwind_info *info = unwind_info_new(file, &search);
	const GElf_Phdr *code = NULL;

	vector_for_each(segment, &file->segments)
		if (segment->p_flags & PF_X)
			code = segment;
	for (uint64_t i = 0; code && i < PROBES; i++) {
		uint64_t offset = code->p_offset + code->p_filesz / PROBES * i;

		probe(file, symbols, sources, offset);
		if (i % 8 == 2)
			unwind_from(file, info, offset);
	}
	unwind_info_free(info);
	list_code(input, code ? code->p_vaddr : 0);
}
