/* What is made of generated code besides its address: names, lines and unwind rules. */
#include <elf.h>
#include <fcntl.h>

#include "support/specimen.h"
#include "xperf/binary/script_names.h"
#include "xperf/collect/runtime/jit_lines.h"
#include "xperf/collect/runtime/jit_rules.h"
#include "xperf/unwind/frame_states.h"

#define BYTES(text) cursor_over(text, sizeof(text) - 1, ORDER_HOST)
#define START 0x10000
#define SCRIPT "/a/path/long/enough/to/spoil.js"

static void put_header(struct buffer *dump, uint32_t type, size_t size, uint64_t time_ns)
{
	if (!dump->size) {
		buffer_put(dump, "DTiJ\1\0\0\0\50\0\0\0", 12);
		memset(buffer_extend(dump, 28), 0, 28);
	}
	buffer_put_le(dump, type, 4);
	buffer_put_le(dump, 16 + size, 4);
	buffer_put_le(dump, time_ns, 8);
}

static void put_load(struct buffer *dump, const char *name, struct cursor code)
{
	const uint64_t words[] = { 0, START, START, code.left, 0 };

	put_header(dump, 0, sizeof(words) + strlen(name) + 1 + code.left, 100);
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		buffer_put_le(dump, words[i], 8);
	buffer_put_string(dump, name);
	buffer_put(dump, code.next, code.left);
}

static void add_file(struct jit_symbols *jit, const char *path, enum jit_format format,
		     const void *bytes, size_t size)
{
	scoped(string_list) notes = { 0 };

	specimen_write(path, bytes, size);
	jit_symbols_add_file(jit, open(path, O_RDONLY | O_CLOEXEC), format, path);
	jit_symbols_update(jit, false, &notes);
	assert_int_equal(notes.count, 0);
}

static struct jit_function load(struct jit_symbols *jit, const struct buffer *dump)
{
	struct jit_function function;

	add_file(jit, "dump", JIT_DUMP, dump->bytes, dump->size);
	assert_true(jit_symbols_find(jit, START, 0, &function));
	return function;
}

/* A letter: F for a frame, R for a register, a digit for the words above the return address. */
static char letter_of(bool found, const struct unwind_rule *rule)
{
	if (!found)
		return '?';
	if (rule->cfa.base == 6)
		return 'F';
	return rule->return_address.loads ? (char)('0' + rule->cfa.offset / 8 - 1) : 'R';
}

static void a_function_has_one_name_in_every_tier(void **state)
{
	static const char *const cases[][2] = {
		{ "JS:*f /a.js:1:2", "f /a.js:1:2" },
		{ "JS:+'f /a.js:1:2", "f /a.js:1:2" },
		{ "LazyCompile:~f /a.js:1", "f /a.js:1" },
		{ "JS:^* /a.js:1:2", "* /a.js:1:2" },
		{ "JS:~ /a.js:3:4", "(anonymous) /a.js:3:4" },
		{ "JS:add-1-liftoff", "add-1" },
		{ "Builtin:LoadIC", "Builtin:LoadIC" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		autofree char *plain = script_name_plain(cases[i][0]);

		assert_string_equal(plain, cases[i][1]);
	}
}

static void the_return_address_is_followed_through_the_code(void **state)
{
	const struct {
		enum calling_convention convention;
		struct cursor code;
		const char *letters; /* for each byte; a blank is not checked */
	} cases[] = {
		/* push rbp; mov rbp, rsp; call rcx; leave; pop rcx; add rsp, rbx; push rcx; ret */
		{ CONVENTION_V8_FUNCTION,
		  BYTES("\x55\x48\x89\xe5\xff\xd1\xc9\x59\x48\x01\xdc\x51\xc3"), "01  FFF0R  R0" },
		/* call rcx, which builds the frame; jmp rcx; and a handler: leave; ret */
		{ CONVENTION_V8_FUNCTION, BYTES("\xff\xd1\xff\xe1\xc9\xc3"), "0FF F0" },
		/* sub rsp, 8; call rcx; add rsp, 8; ret */
		{ CONVENTION_C, BYTES("\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3"),
		  "0   111   0" },
		/* It leaves a frame that it did not build: nop; leave; ret */
		{ CONVENTION_V8_BUILTIN, BYTES("\x90\xc9\xc3"), "FF0" },
		/* je over a call that does not return: push rbp; mov rbp, rsp; call rcx; ret */
		{ CONVENTION_V8_BUILTIN, BYTES("\x74\x06\x55\x48\x89\xe5\xff\xd1\xc3"),
		  "0 01  FF0" },
		/* sub rsp, r10; jne to itself; nop; jmp rcx */
		{ CONVENTION_V8_BUILTIN, BYTES("\x4c\x29\xd4\x75\xfe\x90\xff\xe1"), "0  ? 00 " },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct frame_states *states = frame_states_new(unwind_arch_for_elf(EM_X86_64),
							       cases[i].code, cases[i].convention);
		autofree char *letters = xstrdup(cases[i].letters);

		for (size_t at = 0; letters[at]; at++) {
			struct unwind_rule rule = { 0 };

			if (letters[at] != ' ')
				letters[at] =
					letter_of(frame_states_rule(states, at, &rule), &rule);
		}
		frame_states_free(states);
		assert_string_equal(letters, cases[i].letters);
	}
}

static void unwind_tables_are_read(void **state)
{
	/* For 8 bytes of code, which push a word at 0, make a frame at 1 and leave it at 6. */
	static const char tables[] = "\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0"
				     "\x1c\0\0\0\x1c\0\0\0\xd8\xff\xff\xff\x08\0\0\0\0"
				     "\x41\x0e\x10\x86\2\x43\x0d\6\x43\x0c\7\x08\0\0";
	owned(jit_symbols) jit = jit_symbols_new();
	scoped(jit_rules) rules = { 0 };
	scoped(buffer) dump = { 0 };
	char letters[9] = "";

	(void)state;
	put_header(&dump, 4, 24 + sizeof(tables), 100);
	buffer_put_le(&dump, sizeof(tables), 8);
	memset(buffer_extend(&dump, 16), 0, 16);
	buffer_put(&dump, tables, sizeof(tables));
	put_load(&dump, "any runtime's", BYTES("whatever"));

	struct jit_function function = load(jit, &dump);

	for (size_t at = 0; at < function.size; at++) {
		struct unwind_rule rule = { 0 };

		letters[at] =
			letter_of(jit_rules_find(&rules, &function, unwind_arch_for_elf(EM_X86_64),
						 START + at, &rule),
				  &rule);
	}
	assert_string_equal(letters, "0111FFF0");
}

static void only_true_lines_are_read(void **state)
{
	const struct {
		const char *name;
		uint64_t bias;
		struct cursor file;
		const char *lines;
	} cases[] = {
		{ "other", 0, BYTES("a.c\0"), "0+3 a.c:10 3+5 a.c:11 " },
		{ "other", 0x40, BYTES("a.c\0"), "" },
		{ "JS:*f " SCRIPT ":9:1", 0x40, BYTES("/b.js\0"), "0+3 /b.js:10 3+5 /b.js:11 " },
		{ "JS:*f " SCRIPT ":9:1", 0x40,
		  BYTES("freed\0\0\0\0\0\0\0\0\0\0\0ugh/to/spoil.js\0"),
		  "0+3 " SCRIPT ":10 3+5 " SCRIPT ":11 " },
		{ "JS:^f " SCRIPT ":9:1", 0x40, BYTES("/b.js\0"), "" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		owned(jit_symbols) jit = jit_symbols_new();
		scoped(jit_lines) lines = { 0 };
		scoped(buffer) dump = { 0 };
		scoped(buffer) text = { 0 };

		put_header(&dump, 2, 16 + 2 * (16 + cases[i].file.left), 100);
		buffer_put_le(&dump, START, 8);
		buffer_put_le(&dump, 2, 8);
		for (uint64_t entry = 0; entry < 2; entry++) {
			buffer_put_le(&dump, START + cases[i].bias + 3 * entry, 8);
			buffer_put_le(&dump, 10 + entry, 8);
			buffer_put(&dump, cases[i].file.next, cases[i].file.left);
		}
		put_load(&dump, cases[i].name, BYTES("whatever"));

		struct jit_function function = load(jit, &dump);

		jit_lines_read(&function, &lines);
		vector_for_each(range, &lines.ranges)
			buffer_printf(&text, "%d+%d %s:%u ", (int)range->offset, (int)range->size,
				      range->file, range->line);
		assert_string_equal(buffer_text(&text), cases[i].lines);
	}
}

static void v8s_map_corrects_a_jitdump_that_lags(void **state)
{
	static const char map[] = "10000 8 JS:*old /a.js:1:1\n10000 8 JS:*new /a.js:2:1\n";
	owned(jit_symbols) jit = jit_symbols_new();
	scoped(buffer) dump = { 0 };

	(void)state;
	put_load(&dump, "JS:*old /a.js:1:1", BYTES("whatever"));

	struct jit_function function = load(jit, &dump);

	add_file(jit, "map", JIT_PERF_MAP, map, strlen(map));
	assert_true(jit_symbols_find(jit, START, 100, &function));
	assert_contains(function.name, "old");
	assert_true(jit_symbols_find(jit, START, 200, &function));
	assert_contains(function.name, "new");
}

static void a_child_gets_no_name_from_after_its_fork(void **state)
{
	static const char map[] = "10000 8 first\n10000 8 second\n";
	static const struct {
		struct jit_moment fork;
		const char *name;
	} cases[] = {
		{ { 5, 0, 0 }, "" },	   { { 5, 0, 1 }, "first" },
		{ { 5, 1, 1 }, "first" },  { { 5, 1, 2 }, "" }, /* either may be right */
		{ { 5, 2, 2 }, "second" },
	};
	owned(jit_symbols) jit = jit_symbols_new();

	(void)state;
	add_file(jit, "map", JIT_PERF_MAP, map, strlen(map));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct jit_function function;
		bool found = jit_symbols_find_at(jit, START, &cases[i].fork, &function);

		assert_string_equal(found ? function.name : "", cases[i].name);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_function_has_one_name_in_every_tier),
		cmocka_unit_test(the_return_address_is_followed_through_the_code),
		cmocka_unit_test(unwind_tables_are_read),
		cmocka_unit_test(only_true_lines_are_read),
		cmocka_unit_test(v8s_map_corrects_a_jitdump_that_lags),
		cmocka_unit_test(a_child_gets_no_name_from_after_its_fork),
	};

	return cmocka_run_group_tests(tests, specimen_enter, specimen_leave);
}
