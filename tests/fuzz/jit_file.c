#include "fuzz/jit_file.h"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include "xperf/binary/script_names.h"
#include "xperf/collect/runtime/jit_lines.h"
#include "xperf/collect/runtime/jit_rules.h"

static void read_details(const struct jit_function *function, uint64_t address)
{
	autofree char *plain = script_name_plain(function->name);
	scoped(script_name) name = { 0 };
	scoped(jit_lines) lines = { 0 };
	scoped(jit_rules) rules = { 0 };
	uint64_t end = 0;

	script_name_parse(plain, &name);
	jit_rules_find(&rules, function, unwind_arch_for_elf(EM_X86_64), address,
		       &(struct unwind_rule){ 0 });
	jit_lines_read(function, &lines);
	vector_for_each(range, &lines.ranges) {
		fuzz_require(range->offset >= end);
		end = range->offset + range->size;
	}
	fuzz_require(end <= function->size);
}

static void look_up(const struct jit_symbols *jit, uint64_t address, uint64_t time_ns)
{
	struct jit_function function;

	if (!jit_symbols_find(jit, address, time_ns, &function))
		return;
	fuzz_require(address - function.start < function.size);
	fuzz_require(strlen(function.name) <= 4 * KIB);
	read_details(&function, address);
}

/* Numbers that the file holds, in binary or in hex, are the likeliest to hit something. */
static void look_up_its_numbers(const struct jit_symbols *jit, struct cursor input)
{
	autofree char *text = fuzz_text(input);

	for (const char *line = text; line; line = strchr(line + 1, '\n')) {
		look_up(jit, strtoull(line, NULL, 16) + 1, 0);
		if (!*line)
			break;
	}
	for (uint64_t previous = 0; input.left;) {
		uint64_t number = cursor_u64(&input);

		look_up(jit, number, previous);
		previous = number;
	}
}

void fuzz_jit_file(struct cursor input, enum jit_format format)
{
	owned(jit_symbols) jit = jit_symbols_new();
	scoped(string_list) notes = { 0 };
	size_t half = input.left / 2;

	fuzz_write_file("jit", cursor_over(input.next, half, ORDER_HOST));

	autoclose int fd = open("jit", O_WRONLY | O_CLOEXEC);

	jit_symbols_add_file(jit, open("jit", O_RDONLY | O_CLOEXEC), format, "jit");
	jit_symbols_update(jit, false, &notes);
	fuzz_require(pwrite(fd, input.next, input.left, 0) >= 0);
	jit_symbols_update(jit, false, &notes);
	look_up_its_numbers(jit, input);
	fuzz_require(ftruncate(fd, (off_t)half) == 0);
	jit_symbols_update(jit, true, &notes);
	look_up_its_numbers(jit, input);
}
