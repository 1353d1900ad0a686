#include "v8_builtins.h"

#include "../elf_symbols.h"
#include "xperf/base/text.h"
#include "xperf/unwind/frame_states.h"

/* No build of V8 is smaller, so most files need not be searched. */
#define SMALLEST_V8 (8 * MIB)

void v8_builtins_clear(struct v8_builtins *builtins)
{
	id_map_for_each(entry, &builtins->states)
		frame_states_free(entry->pointer);
	id_map_clear(&builtins->states);
	span_list_clear(&builtins->spans);
}

static void seek(struct v8_builtins *builtins, struct elf_file *file)
{
	scoped(elf_symbols) symbols = { 0 };
	scoped(span_list) code = { 0 };
	scoped(span_list) ifuncs = { 0 };

	if (file->size < SMALLEST_V8 || !elf_symbols_read(&symbols, file, SHT_SYMTAB))
		return;
	elf_symbols_add_code(&symbols, 0, &code, &ifuncs);
	vector_for_each(symbol, &code) {
		if (!text_starts_with(symbol->name, "Builtins_") ||
		    symbol->size > FRAME_STATES_CODE_LIMIT)
			continue;
		span_list_add(&builtins->spans, symbol->start, symbol->size, 0, NULL);
		if (strcmp(symbol->name, "Builtins_BaselineOutOfLinePrologue") == 0)
			builtins->prologue = symbol->start;
	}
	span_list_sort(&builtins->spans);
}

bool v8_builtins_rule(struct v8_builtins *builtins, struct elf_file *file, uint64_t vaddr,
		      struct unwind_rule *rule)
{
	if (!builtins->were_sought)
		seek(builtins, file);
	builtins->were_sought = true;

	const struct span *span = span_list_find(&builtins->spans, vaddr);

	if (!span)
		return false;

	struct id_entry *entry = id_map_put(&builtins->states, span->start);
	scoped(buffer) bytes = { 0 };

	if (!entry->pointer)
		entry->pointer =
			frame_states_new(unwind_arch_for_elf(file->header.e_machine),
					 elf_file_read_at(file, span->start, span->size, &bytes),
					 span->start == builtins->prologue ? CONVENTION_V8_PROLOGUE
									   : CONVENTION_V8_BUILTIN);
	return frame_states_rule(entry->pointer, vaddr - span->start, rule);
}
