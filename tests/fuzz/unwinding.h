/* What the targets that unwind, or read ELF files, have in common. */
#pragma once

#include "fuzz/fuzz.h"
#include "xperf/base/buffer.h"
#include "xperf/unwind/rule.h"

#define FUZZ_CODE_BASE 0x10000
#define FUZZ_STACK_BASE 0x80000

struct fuzz_machine {
	const char *name; /* as uname -m */
	uint64_t abi;
	unsigned elf_machine;
	const char *clang_target;
};

#define FUZZ_MACHINE_COUNT 5
extern const struct fuzz_machine fuzz_machines[FUZZ_MACHINE_COUNT];

/* Compiles a few functions into the small shared library "specimen". */
void fuzz_build_specimen(const struct fuzz_machine *machine, const char *flags);

/* Appends registers and a stack for fuzz_unwind(), of a thread that is at this offset. */
void fuzz_put_thread(struct buffer *input, const struct fuzz_machine *machine, uint64_t offset);

/* Unwinds `thread`, which is registers and then a stack, in an image at FUZZ_CODE_BASE. */
void fuzz_unwind(const struct fuzz_machine *machine, struct rule_cache *rules, uint64_t image_size,
		 struct cursor thread);
