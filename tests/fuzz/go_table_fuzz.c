/* Go's function table and the record that leads to it, in an ELF file that is otherwise sound. The
 * input is the file's one segment. */
#include "../../src/binary/go/rules.h"
#include "fuzz/unwinding.h"
#include "support/go_specimen.h"
#include "xperf/binary/unwind_info.h"

void fuzz_seeds(void)
{
	for (unsigned release = 16; release <= 20; release += 2) {
		scoped(buffer) segment = { 0 };

		go_specimen_segment(&segment, release);
		fuzz_seed(segment.bytes, segment.size);
	}
}

void fuzz_one(struct cursor input)
{
	owned(elf_file) file = go_specimen_file(input);
	struct go_table *table = go_table_new(file);
	struct unwind_info *info = unwind_info_new(file, NULL);

	for (uint64_t vaddr = GO_SPECIMEN_TEXT; table && vaddr < GO_SPECIMEN_TEXT + 64;
	     vaddr += 3) {
		const struct source_frame *frames;
		struct go_function function;
		scoped(buffer) thread = { 0 };

		if (go_table_find(table, vaddr, &function))
			fuzz_require(vaddr - function.vaddr < function.size &&
				     strlen(function.name));
		for (size_t depth = go_table_source(table, vaddr, &frames); depth--;)
			free(xasprintf("%s%s", frames[depth].function, frames[depth].file ?: ""));
		fuzz_put_thread(&thread, &fuzz_machines[0], vaddr);
		fuzz_unwind(&fuzz_machines[0], unwind_info_rules(info), file->size,
			    cursor_over(thread.bytes, thread.size, ORDER_LITTLE));
	}
	unwind_info_free(info);
	go_table_free(table);
}
