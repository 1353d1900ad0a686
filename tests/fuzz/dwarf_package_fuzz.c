/* A .dwp: its index, and the parts and strings of one unit. */
#include <fcntl.h>

#include "../../src/binary/dwarf_package.h"
#include "fuzz/fuzz.h"
#include "support/specimen.h"
#include "xperf/base/file.h"

enum {
	INDEX_HEADER_BYTES = 16,
	SLOTS_TRIED = 4
};

void fuzz_seeds(void)
{
	specimen_write_text("unit.c", "static int inlined(int n) { return n * n; }\n"
				      "int outer(int n) { return inlined(n) + 1; }\n");
	for (int version = 4; version <= 5; version++) {
		specimen_run("clang -O2 -gdwarf-%d -gsplit-dwarf -c unit.c && "
			     "llvm-dwp unit.dwo -o unit.dwp",
			     version);
		fuzz_seed_file("unit.dwp");
	}
}

void fuzz_one(struct cursor input)
{
	owned(elf_file) file = NULL;

	if (!fuzz_succeeds(elf_file_from_memory(input.next, input.left, "/none/dwp", &file)))
		return;

	struct cursor ids = elf_file_contents(file, elf_file_section(file, ".debug_cu_index"));

	cursor_bytes(&ids, INDEX_HEADER_BYTES);
	for (int slot = 0; slot < SLOTS_TRIED; slot++) {
		uint64_t id = cursor_u64(&ids);
		autoclose int fd = open("unit", O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);

		if (dwarf_package_extract(file, id, fd))
			fuzz_require(dwarf_package_has_unit(file, id));
	}
}
