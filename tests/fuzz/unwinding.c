#include "fuzz/unwinding.h"

#include <elf.h>

#include "../../src/unwind/arch.h"
#include "support/specimen.h"

enum {
	SEED_STACK_WORDS = 24
};

const struct fuzz_machine fuzz_machines[FUZZ_MACHINE_COUNT] = {
	{ "x86_64", 2, EM_X86_64, "x86_64-linux-gnu" },
	{ "i686", 1, EM_386, "i386-linux-gnu" },
	{ "aarch64", 2, EM_AARCH64, "aarch64-linux-gnu" },
	{ "armv7l", 1, EM_ARM, "armv7-linux-gnueabihf" },
	{ "aarch64", 1, EM_ARM, "thumbv7-linux-gnueabihf" },
};

void fuzz_build_specimen(const struct fuzz_machine *machine, const char *flags)
{
	specimen_write_text("specimen.c",
			    "int outside(char *, int);\n"
			    "static int inlined(int n) { return outside(0, n) * n; }\n"
			    "int grows(int n) { char a[n]; return outside(a, n) + 1; }\n"
			    "int start_thread(int n) {\n"
			    "	char a[5000];\n"
			    "	while (n-- > 3) n += outside(a, inlined(n));\n"
			    "	return n ? grows(n) : 0;\n"
			    "}\n");
	specimen_run("clang --target=%s -O2 -shared -fPIC -nostdlib -fuse-ld=lld "
		     "-Wl,--build-id,-z,max-page-size=16,-z,norelro %s specimen.c -o specimen",
		     machine->clang_target, flags);
}

void fuzz_put_thread(struct buffer *input, const struct fuzz_machine *machine, uint64_t offset)
{
	const struct unwind_arch *arch = unwind_arch_find(machine->name, machine->abi);
	uint64_t mask = unwind_register_mask(machine->name);

	for (unsigned bit = 0; bit < 64; bit++) {
		uint64_t value = FUZZ_CODE_BASE + offset;

		if (bit == arch->perf_numbers[arch->registers.sp])
			value = FUZZ_STACK_BASE;
		if (bit == arch->perf_numbers[arch->registers.fp])
			value = FUZZ_STACK_BASE + 2 * arch->word_size;
		if (mask >> bit & 1)
			buffer_put_le(input, value, 8);
	}
	for (uint64_t i = 0; i < SEED_STACK_WORDS; i++)
		buffer_put_le(input,
			      i % 2 ? FUZZ_CODE_BASE + offset + 2 * i
				    : FUZZ_STACK_BASE + (i + 2) * arch->word_size,
			      arch->word_size);
}

struct process_model {
	struct rule_cache *rules;
	uint64_t image_size;
};

/* The image is followed by as much code with no unwind data. */
static bool locate(void *context, uint64_t ip, struct code_place *place)
{
	const struct process_model *model = context;
	uint64_t offset = ip - FUZZ_CODE_BASE;

	*place = (struct code_place){ .file_offset = offset,
				      .rules = offset < model->image_size ? model->rules : NULL };
	return offset < 2 * model->image_size;
}

static void unwind(struct unwinder *unwinder, const struct unwind_sample *sample,
		   const struct unwind_process *process)
{
	const struct process_model *model = process->context;
	struct unwound_stack stack = unwind_stack(unwinder, sample, process);

	fuzz_require(stack.count <= UNWIND_FRAME_LIMIT);
	for (size_t i = 0; i < stack.count; i++)
		fuzz_require(stack.frames[i].file_offset < 2 * model->image_size ||
			     stack.frames[i].file_offset == UNWIND_GAP);
}

void fuzz_unwind(const struct fuzz_machine *machine, struct rule_cache *rules, uint64_t image_size,
		 struct cursor thread)
{
	uint64_t mask = unwind_register_mask(machine->name);
	struct unwind_sample sample = {
		.arch = unwind_arch_find(machine->name, machine->abi),
		.register_mask = mask,
		.registers = cursor_part(&thread, __builtin_popcountll(mask) * sizeof(uint64_t)),
	};
	struct process_model model = { rules, image_size };
	struct unwind_process process = { .context = &model, .locate = locate, .layout = 1 };
	struct unwinder *unwinder = unwinder_new();

	sample.stack = thread;
	unwind(unwinder, &sample, &process);
	/* Again, with half a copy, and the same bytes as the kernel's chain. */
	sample.stack.left /= 2;
	sample.chain = thread;
	sample.pc_trust = PC_UNCHECKED;
	unwind(unwinder, &sample, &process);
	unwind(unwinder, &(struct unwind_sample){ .chain = thread }, &process);

	/* And as a blocked thread, with two registers. */
	uint64_t pointers[2], pc = unwind_sample_pc(&sample);

	sample.register_mask = unwind_pointer_registers(sample.arch, FUZZ_STACK_BASE, pc, pointers);
	sample.registers = cursor_over(pointers, sizeof(pointers), ORDER_HOST);
	unwind(unwinder, &sample, &process);
	unwinder_free(unwinder);
}
