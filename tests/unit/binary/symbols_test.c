/* Names and ranges in real binaries, against what binutils says of them. */
#include "xperf/binary/symbols.h"

#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "../../../src/binary/elf_private.h"
#include "support/specimen.h"
#include "xperf/base/file.h"
#include "xperf/base/text.h"
#include "xperf/binary/demangle.h"
#include "xperf/binary/source.h"

/* It includes nothing, so it builds for any machine. */
static const char program[] = "int puts(const char *), atoi(const char *);\n"
			      "#define KEEP __attribute__((noinline))\n"
			      "KEEP int first(int n) { return puts(\"a\") + n; }\n"
			      "KEEP static int second(int n) { return atoi(\"1\") * n; }\n"
			      "KEEP int third(int n) { return second(n) + first(n); }\n"
			      "int main(int argc, char **argv) { return third(argc) + 1; }\n";

struct binary {
	struct elf_file *file;
	struct symbol_table *table;
};

static struct binary binary_open(const char *name, const struct debug_search *search)
{
	struct elf_file *file = specimen_open(name);

	return (struct binary){ file, symbol_table_new(file, search) };
}

static void binary_clear(struct binary *binary)
{
	symbol_table_free(binary->table);
	elf_file_free(binary->file);
}

static void build(const char *command)
{
	specimen_need("gcc");
	specimen_write_text("program.c", program);
	specimen_run("rm -rf a.* .debug root && %s program.c", command);
}

/* By nm, less the mark of Thumb code. */
static struct function symbol_in(const char *path, const char *name)
{
	autofree char *line =
		specimen_output("nm -P %s | grep '^%s ' | cut -d' ' -f3-", path, name);
	struct function symbol = { 0 };
	char *size;

	assert_true(*line);
	symbol.vaddr = strtoull(line, &size, 16);
	symbol.size = strtoull(size, NULL, 16);

	owned(elf_file) file = specimen_open(path);

	if (file->header.e_machine == EM_ARM)
		symbol.vaddr &= ~UINT64_C(1);
	return symbol;
}

/* "?" for a range with no name, and "" for nothing at all. */
static const char *name_at(const struct binary *binary, uint64_t vaddr, struct function *found)
{
	uint64_t offset;

	*found = (struct function){ 0 };
	assert_true(elf_file_to_offset(binary->file, vaddr, &offset));
	if (!symbol_table_find(binary->table, offset, found))
		return "";
	assert_int_equal(offset - found->file_offset, vaddr - found->vaddr);
	return found->name ? found->name : "?";
}

static void assert_name(const struct binary *binary, uint64_t vaddr, const char *name)
{
	struct function found;

	assert_string_equal(name_at(binary, vaddr, &found), name);
}

/* Both ends of what a.out calls `symbol` are in one function, of the same extent. */
static void assert_function(const struct binary *binary, const char *symbol, const char *name)
{
	struct function truth = symbol_in("a.out", symbol);
	struct function found;

	assert_name(binary, truth.vaddr, name);
	assert_string_equal(name_at(binary, truth.vaddr + truth.size - 1, &found), name);
	assert_int_equal(found.vaddr, truth.vaddr);
	assert_int_equal(found.size, truth.size);
}

/* Goes by where the code really calls, since objdump misnames the stubs of some linkers. */
static void assert_calls(const struct binary *binary, const char *tools, const char *caller,
			 const char *callee)
{
	autofree char *target = specimen_output(
		"%sobjdump -d --disassemble=%s a.out | grep -v get_pc_thunk |"
		"sed -nE 's/.*\\t(call|bl|blx)[ \\t]+([0-9a-f]+) <.*/\\2/p' | tail -1",
		tools, caller);

	assert_true(*target);
	for (int within = 0; within <= 5; within += 5) {
		struct function found;
		/* mold's own symbol, "puts$plt", is shown in the usual way. */
		autofree char *shown =
			demangle(name_at(binary, strtoull(target, NULL, 16) + within, &found),
				 DEMANGLE_NORMAL);

		assert_string_equal(shown, callee);
	}
}

struct layout {
	const char *needs;
	const char *tools;
	const char *flags;
	bool has_stubs;
	bool is_program;
};

#define X86 "x86_64-linux-gnu-"
#define ARM64 "aarch64-linux-gnu-"
#define ARMHF "arm-linux-gnueabihf-"
#define BARE " -shared -nostdlib"

static const struct layout layouts[] = {
	{ "gcc", "", "-fPIE -pie -Wl,-z,separate-code", true, true },
	{ "gcc", "", "-fPIE -pie -Wl,-z,noseparate-code", true, true },
	{ "gcc", "", "-fno-pie -no-pie -Wl,-z,now", true, true },
	{ "gcc", "", "-static", false, true },
	{ "gcc", "", "-Wl,--no-eh-frame-hdr", true, true },
	{ "ld.gold", "", "-fuse-ld=gold", true, true },
	{ "ld.lld", "", "-fuse-ld=lld", true, true },
	{ "mold", "", "-fuse-ld=mold", true, true },
	{ "mold", "", "-fuse-ld=mold -no-pie -Wl,-z,now", true, true },
	{ X86 "gcc", X86, "-fcf-protection -Wl,-z,ibtplt", true, true },
	{ X86 "gcc", X86, "-m32 -fPIC" BARE, true, false },
	{ X86 "gcc", X86, "-m32 -fPIC -Wl,-z,now,-z,ibtplt" BARE, true, false },
	{ ARM64 "gcc", ARM64, "", true, true },
	{ ARM64 "gcc", ARM64, "-no-pie -Wl,-z,pac-plt,-z,force-bti 2>/dev/null", true, true },
	{ ARM64 "gcc", ARM64, "-mbig-endian -fPIC" BARE, true, false },
	{ ARMHF "gcc", ARMHF, "-mthumb -g", true, true },
	{ ARMHF "gcc", ARMHF, "-marm -g -Wl,--long-plt", true, true },
	{ ARMHF "gcc", ARMHF, "-mbig-endian -g -fPIC" BARE, true, false },
};

static void layout_is_named(void **state)
{
	const struct layout *layout = *state;
	char command[256];

	specimen_need(layout->needs);
	snprintf(command, sizeof(command), "%sgcc -O1 -fno-builtin %s", layout->tools,
		 layout->flags);
	build(command);
	specimen_run("%sobjcopy -S --keep-section=.debug_frame a.out a.stripped", layout->tools);

	scoped(binary) whole = binary_open("a.out", NULL);
	scoped(binary) stripped = binary_open("a.stripped", NULL);

	assert_int_equal(elf_file_is_program(whole.file), layout->is_program);
	assert_function(&whole, "first", "first");
	assert_function(&whole, "second", "second");
	assert_function(&stripped, "first", layout->is_program ? "?" : "first");
	assert_function(&stripped, "second", "?");
	if (layout->has_stubs) {
		assert_calls(&whole, layout->tools, "first", "puts@plt");
		assert_calls(&stripped, layout->tools, "second", "atoi@plt");
	}
}

static void ifuncs_and_taken_addresses_have_stubs(void **state)
{
	(void)state;
	specimen_need("gcc");
	specimen_write_text("ifunc.c", "int puts(const char *);\n"
				       "void *address(void) { return puts; }\n"
				       "int greet(void) { return puts(\"a\") + 1; }\n"
				       "static int fast(void) { return 1; }\n"
				       "static void *choose(void) { return fast; }\n"
				       "int work(void) __attribute__((ifunc(\"choose\")));\n"
				       "int main(void) { return work() + 1; }\n");
	specimen_run("gcc -O1 -fPIE -pie ifunc.c");

	scoped(binary) binary = binary_open("a.out", NULL);

	assert_calls(&binary, "", "greet", "puts@plt");
	assert_calls(&binary, "", "main", "work@plt");
	assert_function(&binary, "choose", "choose");
}

static void arm_tables_split_stripped_code(void **state)
{
	(void)state;
	specimen_need(ARMHF "gcc");
	build(ARMHF "gcc -O1 -funwind-tables -Wl,--no-merge-exidx-entries");
	specimen_run(ARMHF "strip a.out -o a.stripped");

	scoped(binary) binary = binary_open("a.stripped", NULL);

	assert_function(&binary, "first", "?");
	assert_function(&binary, "second", "?");
}

static void section_headers_are_not_needed(void **state)
{
	(void)state;
	for (int gnu = 0; gnu < 2; gnu++) {
		build(gnu ? "gcc -O1 -shared -fPIC -Wl,--hash-style=gnu"
			  : "gcc -O1 -shared -fPIC -Wl,--hash-style=sysv");

		owned(elf_file) whole = specimen_open("a.out");
		bool wide = whole->word_size == 8;

		/* From e_shoff to the end of the header, less what lies between. */
		specimen_run("cp a.out a.bare && for at in %s; do dd if=/dev/zero of=a.bare bs=1 "
			     "seek=$at count=4 conv=notrunc status=none; done",
			     wide ? "40 44 60" : "32 48");

		scoped(binary) binary = binary_open("a.bare", NULL);

		assert_int_equal(binary.file->sections.count, 0);
		assert_memory_equal(elf_file_id(binary.file), elf_file_id(whole),
				    sizeof(struct binary_id));
		assert_function(&binary, "first", "first");
		assert_function(&binary, "second", "?");
		assert_function(&binary, "third", "third");
		assert_function(&binary, "main", "main");
	}
}

#define SPLIT "objcopy --only-keep-debug a.out a.debug && strip a.out -o a.bin && "
#define LINKED SPLIT "objcopy --add-gnu-debuglink=a.debug a.bin && "
#define GROW "objcopy --add-section .extra=program.c a.debug"

static void debug_files_are_found_and_checked(void **state)
{
	static const struct {
		const char *build_id;
		const char *steps;
		const char *name;
		const char *logged;
	} cases[] = {
		{ "none", LINKED "true", "second", "/a.debug: used" },
		{ "none", LINKED "mkdir .debug && mv a.debug .debug", "second",
		  ".debug/a.debug: used" },
		{ "none", LINKED GROW, "?", "its checksum differs" },
		{ "sha1", LINKED GROW, "second", "/a.debug: used" },
		{ "sha1", LINKED "objcopy --change-addresses 0x10000 a.debug 2>&1", "second",
		  "used" },
		{ "sha1", LINKED "gcc -O0 program.c -o a.debug", "?", "its build id differs" },
		{ "sha1", LINKED "rm a.debug && mkfifo a.debug", "?", "not a regular file" },
		{ "sha1", LINKED "echo text >a.debug", "?", "not an ELF file" },
		{ "sha1", SPLIT "mv a.debug a.bin.debug", "second", "a.bin.debug: used" },
		{ "0x12345678",
		  SPLIT
		  "d=root/usr/lib/debug/.build-id/12 && mkdir -p $d && mv a.debug $d/345678.debug",
		  "second", "345678.debug: used" },
		{ "sha1",
		  SPLIT "objcopy -S -K second a.debug && xz a.debug && "
			"objcopy --add-section .gnu_debugdata=a.debug.xz a.bin",
		  "second", "No such file" },
	};

	(void)state;
	specimen_need("xz");
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		autofree char *command =
			xasprintf("gcc -O1 -rdynamic -Wl,--build-id=%s", cases[i].build_id);
		scoped(string_list) log = { 0 };

		build(command);
		specimen_run("%s", cases[i].steps);

		scoped(binary) binary =
			binary_open("a.bin", &(struct debug_search){ .root = "root", .log = &log });
		autofree char *tried = string_list_join(&log, "\n");

		assert_contains(tried, cases[i].logged);
		assert_function(&binary, "second", cases[i].name);
		assert_function(&binary, "first", "first");
	}
}

static const char assembly[] =
	".macro fn name, scope=globl\n .\\scope \\name\n .type \\name, %function\n \\name:\n "
	".endm\n"
	".text\n"
	"fn framed\n .cfi_startproc\n .skip 16\n .cfi_endproc\n"
	"fn quiet, local\n .skip 16\n .size quiet, 16\n"
	"fn bare\n .skip 16\n"
	"fn hidden, local\n .cfi_startproc\n .skip 16\n .cfi_endproc\n .size hidden, 16\n"
	"fn outer\n .skip 8\n label: .skip 8\n fn inner\n .skip 8\n .size inner, 8\n"
	".skip 8\n .size outer, 32\n"
	"fn __libc_put\n fn put, weak\n fn p, local\n .skip 16\n"
	".size __libc_put, 16\n .size put, 16\n .size p, 16\n"
	"fn release\n fn old\n .symver old, rel@V1, remove\n .skip 16\n"
	".size release, 16\n .size old, 16\n"
	"fn new\n .symver new, get@@V1, remove\n .skip 16\n .size new, 16\n"
	"fn last\n .skip 16\n .type table, %object\n table: .skip 16\n .size table, 16\n";

static void assembly_symbols_keep_to_their_own_code(void **state)
{
	static const struct {
		uint64_t offset;
		const char *whole;
		const char *stripped;
	} cases[] = {
		{ 15, "framed", "framed" }, { 16, "quiet", "" },      { 47, "bare", "" },
		{ 48, "hidden", "?" },	    { 76, "outer", "outer" }, { 80, "inner", "inner" },
		{ 88, "outer", "outer" },   { 96, "put", "put" },     { 112, "release", "release" },
		{ 128, "get", "get" },	    { 159, "last", "" },      { 160, "", "" },
	};

	(void)state;
	specimen_need("gcc");
	specimen_write_text("code.s", assembly);
	specimen_write_text("versions", "V1 { global: *; };");
	specimen_run("gcc" BARE " -Wl,--version-script=versions code.s && strip a.out -o a.stripped"
		     "&& strip -N hidden a.out -o a.partly");

	scoped(binary) whole = binary_open("a.out", NULL);
	scoped(binary) stripped = binary_open("a.stripped", NULL);
	scoped(binary) partly = binary_open("a.partly", NULL);
	uint64_t start = symbol_in("a.out", "framed").vaddr;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_name(&whole, start + cases[i].offset, cases[i].whole);
		assert_name(&stripped, start + cases[i].offset, cases[i].stripped);
	}
	assert_name(&partly, start + 47, "bare");
	assert_name(&partly, start + 48, "?");
}

static void the_vdso_has_names(void **state)
{
	const ElfW(Ehdr) *vdso = (const void *)getauxval(AT_SYSINFO_EHDR);
	scoped(binary) binary = { 0 };
	struct function found;
	bool named = false;

	(void)state;
	if (!vdso) {
		print_message("this kernel maps no vdso\n");
		skip();
		return;
	}

	size_t size = vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize;

	assert_ok(elf_file_from_memory(vdso, size, "[vdso]", &binary.file));
	binary.table = symbol_table_new(binary.file, NULL);
	for (size_t offset = 0; offset < size; offset++)
		if (symbol_table_find(binary.table, offset, &found) && found.name)
			named |= strstr(found.name, "clock_gettime") != NULL;
	assert_true(named);
}

static void contents_stand_in_for_a_build_id(void **state)
{
	(void)state;
	build("gcc -Wl,--build-id=none");
	specimen_run("cp a.out a.same && cp a.out a.other && echo >>a.other");

	owned(elf_file) file = specimen_open("a.out");
	owned(elf_file) same = specimen_open("a.same");
	owned(elf_file) other = specimen_open("a.other");

	assert_true(elf_file_id(file)->is_content_hash);
	assert_memory_equal(elf_file_id(file), elf_file_id(same), sizeof(struct binary_id));
	assert_memory_not_equal(elf_file_id(file), elf_file_id(other), sizeof(struct binary_id));
}

static void a_rewritten_file_lends_nothing(void **state)
{
	static const char *const changes[] = { ": >a.copy",
					       "cat a.new >a.copy && touch -d 1999-01-01 a.copy" };

	(void)state;
	build("gcc -O1 -g");
	specimen_run("gcc -O1 -g -Dsecond=SECOND program.c -o a.new");
	for (size_t i = 0; i < ARRAY_SIZE(changes); i++) {
		specimen_run("cp a.out a.copy");

		scoped(binary) early = binary_open("a.copy", NULL);
		scoped(binary) late = { .file = specimen_open("a.copy") };

		assert_false(elf_file_changed(early.file));
		specimen_run("%s", changes[i]);
		late.table = symbol_table_new(late.file, NULL);
		assert_true(elf_file_changed(early.file));
		assert_function(&early, "second", "second");
		assert_name(&late, symbol_in("a.out", "second").vaddr, "");
		assert_null(source_map_new(late.file, NULL));
	}
}

/* Returns how many functions there are, having checked that they do not overlap. */
static size_t count_functions(struct elf_file *file, size_t size)
{
	owned(symbol_table) table = symbol_table_new(file, NULL);
	owned(source_map) map = source_map_new(file, NULL);
	const struct source_frame *frames;
	struct function previous = { 0 };
	struct function found;
	size_t count = 0;

	for (size_t offset = 0; offset < size; offset += 3) {
		if (!symbol_table_find(table, offset, &found))
			continue;
		assert_in_range(offset - found.file_offset, 0, found.size - 1);
		if (found.vaddr == previous.vaddr)
			continue;
		assert_true(found.vaddr - previous.vaddr >= previous.size);
		assert_true(!found.name || *found.name);
		if (map)
			source_map_find(map, found.vaddr, &frames);
		previous = found;
		count++;
	}
	return count;
}

static void damage_is_survived(void **state)
{
	scoped(buffer) good = { 0 };
	uint64_t seed = 1;
	size_t functions = 0;
	struct elf_file *none = NULL;

	(void)state;
	build("gcc -O1 -g -Wl,-z,noseparate-code,-z,norelro");

	autoclose int fd = open("a.out", O_RDONLY | O_CLOEXEC);

	assert_true(file_read_all(fd, MIB, &good));
	assert_fails(elf_file_from_memory(good.bytes, 20, "stump", &none), "not an ELF file");
	for (int round = 0; round < 1000; round++) {
		autofree uint8_t *bytes = xmemdup(good.bytes, good.size);
		size_t size = round % 10 ? good.size : random_next(&seed) % good.size;
		owned(elf_file) file = NULL;

		for (int i = round % 40; i >= 0; i--)
			bytes[random_next(&seed) % good.size] = i % 2 ? 0xff : random_next(&seed);
		specimen_write("a.damaged", bytes, size);
		error_free(
			elf_file_open(open("a.damaged", O_RDONLY | O_CLOEXEC), "a.damaged", &file));
		if (file)
			functions += count_functions(file, size);
	}
	assert_true(functions > 4000); /* most of each file is still good */
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(ifuncs_and_taken_addresses_have_stubs),
		cmocka_unit_test(arm_tables_split_stripped_code),
		cmocka_unit_test(section_headers_are_not_needed),
		cmocka_unit_test(debug_files_are_found_and_checked),
		cmocka_unit_test(assembly_symbols_keep_to_their_own_code),
		cmocka_unit_test(the_vdso_has_names),
		cmocka_unit_test(contents_stand_in_for_a_build_id),
		cmocka_unit_test(a_rewritten_file_lends_nothing),
		cmocka_unit_test(damage_is_survived),
	};
	struct CMUnitTest all[ARRAY_SIZE(tests) + ARRAY_SIZE(layouts)];
	scoped(string_list) titles = { 0 };

	memcpy(all, tests, sizeof(tests));
	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		string_list_add(&titles, "%sgcc %s", layouts[i].tools, layouts[i].flags);
		all[ARRAY_SIZE(tests) + i] = (struct CMUnitTest){
			.name = titles.items[i],
			.test_func = layout_is_named,
			.initial_state = (void *)&layouts[i],
		};
	}
	return cmocka_run_group_tests(all, specimen_enter, specimen_leave);
}
