/* Lines and inlined calls at every byte of a program's code, against addr2line. */
#include "xperf/binary/source.h"

#include <inttypes.h>
#include <stdio.h>

#include "../../../src/binary/elf_private.h"
#include "support/specimen.h"
#include "xperf/base/text.h"

static const char header[] = "#define INLINE static inline __attribute__((always_inline))\n"
			     "extern volatile int sink;\n"
			     "struct shared { int left, right; const char *name; long more[4]; };\n"
			     "INLINE void leaf(int n) {\n"
			     "  for (int i = 0; i < n; i++)\n"
			     "    sink += i;\n"
			     "}\n"
			     "INLINE void middle(int n) {\n"
			     "  leaf(n);\n"
			     "  if (__builtin_expect(sink == 77, 0))\n"
			     "    leaf(sink);\n"
			     "}\n";

static const char first_unit[] = "#include \"inlined.h\"\n"
				 "volatile int sink;\n"
				 "int other(struct shared *);\n"
				 "int main(int argc, char **argv) {\n"
				 "  middle(argc);\n"
				 "  return other((struct shared *)argv) + 1;\n"
				 "}\n";

static const char second_unit[] = "#include \"inlined.h\"\n"
				  "int other(struct shared *it) {\n"
				  "  middle(it->left);\n"
				  "  leaf(it->right);\n"
				  "  return sink;\n"
				  "}\n";

struct variant {
	const char *name;
	const char *compiler;
	const char *needs;
	const char *
		steps; /* make "a.bin" from the plain build, or with $build; the code is the same */
};

#define SEPARATE \
	"objcopy --only-keep-debug a.bin a.debug && objcopy -S --add-gnu-debuglink=a.debug a.bin"

#define PACK(tool) tool " one.dwo two.dwo -o a.bin.dwp && rm *.dwo"

static const struct variant variants[] = {
	{ "gcc, DWARF 4", "gcc -gdwarf-4", "gcc", "true" },
	{ "gcc, DWARF 5", "gcc -gdwarf-5", "gcc", "true" },
	{ "clang, DWARF 4", "clang -gdwarf-4", "clang", "true" },
	{ "clang, DWARF 5", "clang -gdwarf-4", "clang", "$build -gdwarf-5 && $link" },
	{ "zlib", "gcc -g", "gcc", "objcopy --compress-debug-sections=zlib a.bin" },
	{ "old zlib", "gcc -g", "gcc", "objcopy --compress-debug-sections=zlib-gnu a.bin" },
	{ "zstd", "gcc -g", "gcc", "objcopy --compress-debug-sections=zstd a.bin" },
	{ "separate", "gcc -g", "gcc", SEPARATE },
	{ "dwz", "gcc -gdwarf-4", "dwz",
	  "cp a.bin a.twin && dwz -m a.shared a.bin a.twin && " SEPARATE },
	{ "gcc, split 4", "gcc -gdwarf-4", "gcc", "$build -gsplit-dwarf && $link" },
	{ "gcc, split 5", "gcc -gdwarf-5", "gcc", "$build -gsplit-dwarf && $link" },
	{ "clang, split 5", "clang -gdwarf-4", "clang", "$build -gdwarf-5 -gsplit-dwarf && $link" },
	{ "dwp", "gcc -gdwarf-4", "dwp", "$build -gsplit-dwarf && $link && " PACK("dwp") },
	{ "llvm-dwp, 4", "clang -gdwarf-4", "llvm-dwp",
	  "$build -gsplit-dwarf && $link && " PACK("llvm-dwp") },
	{ "llvm-dwp, 5", "clang -gdwarf-4", "llvm-dwp",
	  "$build -gdwarf-5 -gsplit-dwarf && $link && " PACK("llvm-dwp") },
	{ "32 bits, big-endian",
	  "arm-linux-gnueabihf-gcc -g -mbig-endian -nostdlib -shared -fPIC -marm",
	  "arm-linux-gnueabihf-gcc", "true" },
};

static void build(const struct variant *variant)
{
	specimen_need(variant->needs);
	specimen_write_text("inlined.h", header);
	specimen_write_text("one.c", first_unit);
	specimen_write_text("two.c", second_unit);
	specimen_run(
		"rm -f a.* *.dwo; build='%s -O2 -c one.c two.c'; link='%s one.o two.o -o a.bin';"
		"$build && $link && cp a.bin a.out && %s",
		variant->compiler, variant->compiler, variant->steps);
}

/* Adds the frames as addr2line -if prints them, and returns their number. */
static size_t describe(struct source_map *map, uint64_t vaddr, struct buffer *text)
{
	const struct source_frame *frames;
	size_t count = source_map_find(map, vaddr, &frames);

	for (size_t i = 0; i < count; i++)
		buffer_printf(text, "%s\n%s:%u\n", frames[i].function, frames[i].file,
			      frames[i].line);
	return count;
}

static void agrees_with_addr2line(void **state)
{
	build(*state);

	owned(elf_file) plain = specimen_open("a.out");
	owned(symbol_table) symbols = symbol_table_new(plain, NULL);
	owned(elf_file) file = specimen_open("a.bin");
	owned(source_map) map = source_map_new(file, NULL);
	scoped(buffer) addresses = { 0 };
	scoped(buffer) found = { 0 };
	struct function function;
	size_t deepest = 0;

	assert_non_null(map);
	for (uint64_t offset = 0; offset < plain->size; offset++) {
		if (!symbol_table_find(symbols, offset, &function) || !function.name ||
		    (strcmp(function.name, "main") != 0 && strcmp(function.name, "other") != 0))
			continue;

		uint64_t vaddr = function.vaddr + offset - function.file_offset;
		size_t depth = describe(map, vaddr, &found);

		deepest = MAX(deepest, depth);
		buffer_printf(&addresses, " %" PRIx64, vaddr);
	}

	autofree char *expected =
		specimen_output("addr2line -if -e a.out %s | sed 's/ (discr.*//; s/:?$/:0/'",
				buffer_text(&addresses));

	assert_string_equal(buffer_text(&found), expected);
	assert_int_equal(deepest, 3);
}

static void lines_outlive_what_names_the_functions(void **state)
{
	static const struct variant losses[] = {
		{ "", "gcc -g", "gcc", "$build -gsplit-dwarf && $link && rm *.dwo" },
		{ "", "gcc -g", "dwz",
		  "cp a.bin a.twin && dwz -m a.shared a.bin a.twin && rm a.shared" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(losses); i++) {
		build(&losses[i]);

		autofree char *vaddr = specimen_output("nm a.bin | grep ' other$'");
		owned(elf_file) file = specimen_open("a.bin");
		owned(source_map) map = source_map_new(file, NULL);
		const struct source_frame *frames;

		assert_true(source_map_find(map, strtoull(vaddr, NULL, 16), &frames));
		assert_null(frames[0].function);
		assert_true(frames[0].file && frames[0].line);
		assert_int_equal(source_map_find(map, 0, &frames), 0);
	}
}

static void discarded_code_lends_no_lines(void **state)
{
	scoped(buffer) text = { 0 };

	(void)state;
	specimen_need("gcc");
	buffer_printf(&text, "volatile int n; int main(void) { return n + n * n - n / n; }\n"
			     "void unused(void) {\n");
	for (int i = 0; i < 3000; i++)
		buffer_printf(&text, "n = 1;\n");
	buffer_printf(&text, "}\n");
	specimen_write("long.c", text.bytes, text.size);
	specimen_run("gcc -O1 -g -fPIE -pie -ffunction-sections -Wl,--gc-sections long.c");

	autofree char *symbol = specimen_output("nm -P a.out | grep '^main ' | cut -d' ' -f3-");
	owned(elf_file) file = specimen_open("a.out");
	owned(source_map) map = source_map_new(file, NULL);
	const struct source_frame *frames;
	char *size;
	uint64_t start = strtoull(symbol, &size, 16);

	for (uint64_t i = 0; i < strtoull(size, NULL, 16); i++) {
		assert_int_equal(source_map_find(map, start + i, &frames), 1);
		assert_string_equal(frames[0].function, "main");
		assert_int_equal(frames[0].line, 1);
	}
}

static void no_debug_info_gives_no_map(void **state)
{
	(void)state;
	build(&(struct variant){ "", "gcc", "gcc", "strip -g a.bin" });

	owned(elf_file) file = specimen_open("a.bin");

	assert_null(source_map_new(file, NULL));
}

int main(void)
{
	struct CMUnitTest tests[3 + ARRAY_SIZE(variants)] = {
		cmocka_unit_test(lines_outlive_what_names_the_functions),
		cmocka_unit_test(discarded_code_lends_no_lines),
		cmocka_unit_test(no_debug_info_gives_no_map),
	};

	for (size_t i = 0; i < ARRAY_SIZE(variants); i++)
		tests[3 + i] = (struct CMUnitTest){
			.name = variants[i].name,
			.test_func = agrees_with_addr2line,
			.initial_state = (void *)&variants[i],
		};
	return cmocka_run_group_tests(tests, specimen_enter, specimen_leave);
}
