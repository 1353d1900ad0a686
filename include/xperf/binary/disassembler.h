/* Machine code as text, for x86 and ARM whatever the host. */
#pragma once

#include "xperf/base/vector.h"
#include "xperf/binary/debug_file.h"

enum x86_syntax {
	SYNTAX_ATT,
	SYNTAX_INTEL
};

struct disassembled {
	uint64_t vaddr;
	uint32_t size;
	bool has_target;
	uint64_t target; /* of a call or jump, or an address relative to the instruction */
	char text[116];
};

/* All zero is empty. */
struct disassembly {
	struct disassembled *items;
	size_t count;
	size_t capacity;
};

static inline void disassembly_clear(struct disassembly *disassembly)
{
	vector_clear(disassembly);
}

/* The code to decode. */
struct code_range {
	uint64_t vaddr;
	uint64_t size;
	const uint64_t *starts; /* ascending addresses where instructions are known to begin */
	size_t start_count;
};

struct disassembler;

/* Says why not, if this installation can disassemble nothing. */
struct error *disassembler_check(void);

/* Borrows `file`. */
struct error *disassembler_new(struct elf_file *file, const struct debug_search *search,
			       enum x86_syntax syntax, struct disassembler **disassembler);
void disassembler_free(struct disassembler *disassembler); /* accepts NULL */
DEFINE_OWNED(disassembler)

/* Covers the range without gaps; what is no known instruction is given as data. False if the file
 * does not have those bytes. */
bool disassemble(struct disassembler *disassembler, const struct code_range *range,
		 struct disassembly *disassembly);
