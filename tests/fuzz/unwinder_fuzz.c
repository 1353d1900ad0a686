/* The unwinder on any code, registers and stack. A byte chooses the machine. */
#include "fuzz/unwinding.h"

#include "../../src/binary/elf_private.h"
#include "support/specimen.h"

void fuzz_seeds(void)
{
	for (size_t i = 0; i < FUZZ_MACHINE_COUNT; i++) {
		fuzz_build_specimen(&fuzz_machines[i], "");

		owned(elf_file) file = specimen_open("specimen");
		struct cursor code = elf_file_contents(file, elf_file_section(file, ".text"));

		for (uint64_t offset = 0; offset < code.left; offset += 20) {
			scoped(buffer) seed = { 0 };

			buffer_put_u8(&seed, i);
			buffer_put_le(&seed, code.left, 2);
			buffer_put(&seed, code.next, code.left);
			fuzz_put_thread(&seed, &fuzz_machines[i], offset);
			fuzz_seed(seed.bytes, seed.size);
		}
	}
}

static bool no_rule(void *context, uint64_t file_offset, struct unwind_rule *rule)
{
	(void)context;
	(void)file_offset;
	(void)rule;
	return false;
}

static size_t read_code(void *context, uint64_t file_offset, void *bytes, size_t size)
{
	struct cursor code = *(const struct cursor *)context;

	cursor_bytes(&code, file_offset);
	size = MIN(size, code.left);
	if (size)
		memcpy(bytes, code.next, size);
	return size;
}

static bool is_startup(void *context, uint64_t file_offset)
{
	(void)context;
	return file_offset % 64 == 63;
}

static bool is_throwing(void *context, uint64_t file_offset)
{
	(void)context;
	return file_offset % 64 == 31;
}

static bool find_function(void *context, uint64_t file_offset, uint64_t *start)
{
	(void)context;
	*start = file_offset / 64 * 64;
	return *start % 128;
}

void fuzz_one(struct cursor input)
{
	const struct fuzz_machine *machine = &fuzz_machines[cursor_u8(&input) % FUZZ_MACHINE_COUNT];
	struct cursor code = fuzz_field(&input);
	struct rule_source source = { .context = &code,
				      .exact_rule = no_rule,
				      .call_rule = no_rule,
				      .read_code = read_code,
				      .is_startup = is_startup,
				      .is_throwing = is_throwing,
				      .find_function = find_function,
				      .entry_offset = code.left / 2 };
	struct rule_cache *rules =
		rule_cache_new(unwind_arch_for_elf(machine->elf_machine), &source);

	fuzz_unwind(machine, rules, code.left, input);
	rule_cache_free(rules);
}
