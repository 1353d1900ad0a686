/* Made-up files of /proc and /sys, behind the scripted kernel. */
#include "xperf/binary/kernel/symbols.h"

#include "../../../src/binary/kernel/text.h"
#include "support/specimen.h"
#include "xperf/base/file.h"
#include "xperf/host/cache.h"

static const char kallsyms[] = "0000000000001000 A per_cpu_thing\n"
			       "ffffffff81000000 T _text\n"
			       "ffffffff81000000 T _stext\n"
			       "ffffffff81000100 T __memcpy\n"
			       "ffffffff81000100 T memcpy\n"
			       "ffffffff81000200 T __sched_text_start\n"
			       "ffffffff81000200 t __schedule\n"
			       "ffffffff81000280 t $x\n"
			       "not a symbol\n"
			       "ffffffff81000300 W arch_idle\n"
			       "ffffffff81003000 T _etext\n"
			       "ffffffff81004000 D jiffies\n"
			       "ffffffffc0000400 t disk_write\t[disk]\n"
			       "ffffffffc0000040 T disk_read\t[disk]\n"
			       "ffffffffc0020000 d disk_table\t[disk]\n"
			       "ffffffffc0030000 t net_poll\t[net]\n"
			       "ffffffffc0040000 t bpf_prog_1\t[bpf]\n"
			       "ffffffffc0040200 t trampoline\t[__builtin__ftrace]\n"
			       "ffffffffc0050000 t bpf_prog_2\t[bpf]\n";

static const char modules[] = "disk 16384 1 - Live 0xffffffffc0000000\n"
			      "net 2048 0 disk, Live 0xffffffffc0030000 (OE)\n";

static void make_machine(const char *symbols)
{
	specimen_run("mkdir -p proc sys/kernel sys/module/disk/notes");
	specimen_write_text("proc/kallsyms", symbols);
	specimen_write_text("proc/modules", modules);
	setenv("XPERF_SCRIPT", "machine=.", 1);
	setenv("XPERF_CACHE_DIR", "cache", 1);
	specimen_run("rm -rf cache; mkdir -p proc/sys/kernel/random");
	specimen_write_text("proc/sys/kernel/random/boot_id", "first\n");
}

static void check_places(void)
{
	static const struct {
		uint64_t ip;
		const char *part; /* NULL: unknown */
		uint64_t offset;
		const char *name;
	} cases[] = {
		{ 0x1000, NULL, 0, NULL },
		{ 0xffffffff81000010, NULL, 0, NULL },
		{ 0xffffffff810001ff, "kallsyms", 0x1ff, "memcpy" },
		{ 0xffffffff81000290, "kallsyms", 0x290, "__schedule" },
		{ 0xffffffff81002fff, "kallsyms", 0x2fff, "arch_idle" },
		{ 0xffffffff81003000, NULL, 0, NULL },
		{ 0xffffffff81004000, NULL, 0, NULL },
		{ 0xffffffffc00003ff, "[disk]", 0x3ff, "disk_read" },
		{ 0xffffffffc0000400, "[disk]", 0x400, "disk_write" },
		{ 0xffffffffc0010000, NULL, 0, NULL },
		{ 0xffffffffc00307ff, "[net]", 0x7ff, "net_poll" },
		{ 0xffffffffc0030800, NULL, 0, NULL },
		{ 0xffffffffc00401ff, "[bpf]", 0x1ff, "bpf_prog_1" },
		{ 0xffffffffc0040200, "[__builtin__ftrace]", 0, "trampoline" },
		{ 0xffffffffc0048000, NULL, 0, NULL },
		{ 0xffffffffc0050010, "[bpf]", 0x10010, "bpf_prog_2" },
	};
	owned(kernel_symbols) kernel = NULL;

	assert_ok(kernel_symbols_load(&kernel));
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct function function;
		uint64_t offset;
		uint32_t part;

		if (kernel_symbols_place(kernel, cases[i].ip, &part, &offset) != !!cases[i].part)
			fail_msg("row %zu", i);
		if (!cases[i].part)
			continue;
		assert_string_equal(kernel_symbols_part(kernel, part)->name, cases[i].part);
		assert_int_equal(offset, cases[i].offset);
		assert_true(kernel_symbols_find(kernel, part, offset, &function));
		assert_string_equal(function.name, cases[i].name);
		assert_in_range(offset - function.file_offset, 0, function.size - 1);
	}
}

static void addresses_are_placed_and_named(void **state)
{
	(void)state;
	make_machine(kallsyms);
	check_places();
}

static void no_damage_to_the_cache_changes_an_answer(void **state)
{
	scoped(buffer) whole = { 0 };

	(void)state;
	make_machine(kallsyms);
	check_places();

	autoclose int fd = cache_open("kernel-symbols");

	assert_true(file_read_all(fd, MIB, &whole));
	for (size_t i = 0; i < whole.size; i++) {
		whole.bytes[i] ^= 1 << i % 8;
		specimen_write("cache/kernel-symbols", whole.bytes, whole.size);
		check_places();
		whole.bytes[i] ^= 1 << i % 8;
		specimen_write("cache/kernel-symbols", whole.bytes, i);
		check_places();
	}
}

static void assert_name(uint64_t ip, const char *name)
{
	owned(kernel_symbols) kernel = NULL;
	struct function function;
	uint64_t offset;
	uint32_t part;

	assert_ok(kernel_symbols_load(&kernel));
	assert_true(kernel_symbols_place(kernel, ip, &part, &offset));
	assert_true(kernel_symbols_find(kernel, part, offset, &function));
	assert_string_equal(function.name, name);
}

static void set_disk_id(const char *id)
{
	specimen_run("printf '\\4\\0\\0\\0\\4\\0\\0\\0\\3\\0\\0\\0GNU\\0%s' "
		     ">sys/module/disk/notes/.note.gnu.build-id",
		     id);
}

/* Each row renames every function past the first lines, so an old name shows that the cache served.
 */
static void the_cache_serves_only_what_cannot_have_changed(void **state)
{
	static const struct {
		const char *change;
		const char *disk_id;
		uint64_t ip;
		const char *name;
	} cases[] = {
		{ "true", "same", 0xffffffff81000100, "memcpy" },
		{ "true", "same", 0xffffffffc0000400, "disk_write" },
		{ "true", "next", 0xffffffffc0000400, "new_disk_write" },
		{ "true", "same", 0xffffffffc0030000, "new_net_poll" },
		{ "true", "same", 0xffffffffc0040000, "new_bpf_prog_1" },
		{ "printf 'ffffffffc0090000 t late\\t[bpf]\\n' >>proc/kallsyms", "same",
		  0xffffffffc0090000, "late" },
		{ "echo second >proc/sys/kernel/random/boot_id", "same", 0xffffffff81000100,
		  "new_memcpy" },
		{ "sed -i /net/d proc/modules", "same", 0xffffffff81000100, "new_memcpy" },
		{ "sed -i 1s/A/a/ proc/kallsyms", "same", 0xffffffff81000100, "new_memcpy" },
		{ "chmod 777 cache", "same", 0xffffffff81000100, "new_memcpy" },
		{ "mv cache other; ln -s other cache", "same", 0xffffffff81000100, "new_memcpy" },
		{ "rm -r cache; touch cache", "same", 0xffffffff81000100, "new_memcpy" },
	};
	autofree char *padded = xasprintf("1000 A %05000d\n%s", 0, kallsyms);

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		make_machine(padded);
		set_disk_id("same");
		assert_name(0xffffffff81000100, "memcpy");
		specimen_run("sed -i -E 's/ ([tT]) ([a-z])/ \\1 new_\\2/' proc/kallsyms; %s",
			     cases[i].change);
		set_disk_id(cases[i].disk_id);
		assert_name(cases[i].ip, cases[i].name);
	}
}

static void build_ids_come_from_notes(void **state)
{
	struct {
		uint32_t sizes_and_type[3];
		char name_and_content[8];
	} notes[] = { { { 4, 1, 3 }, "Xen\0x" },
		      { { 4, 3, 3 }, "GNU\0abc" },
		      { { 4, 2, 3 }, "GNU\0de" } };
	owned(kernel_symbols) kernel = NULL;
	uint64_t offset;
	uint32_t disk;

	(void)state;
	make_machine(kallsyms);
	specimen_write("sys/kernel/notes", notes, 2 * sizeof(notes[0]));
	specimen_write("sys/module/disk/notes/.note.gnu.build-id", &notes[2], sizeof(notes[0]));
	assert_ok(kernel_symbols_load(&kernel));
	assert_true(kernel_symbols_place(kernel, 0xffffffffc0000400, &disk, &offset));
	assert_string_equal((const char *)kernel_symbols_part(kernel, 0)->id.bytes, "abc");
	assert_string_equal((const char *)kernel_symbols_part(kernel, disk)->id.bytes, "de");
}

static void only_loading_makes_a_snapshot_stale(void **state)
{
	owned(kernel_symbols) kernel = NULL;

	(void)state;
	make_machine(kallsyms);
	assert_ok(kernel_symbols_load(&kernel));
	specimen_run("sed -i 's/ 1 - / 7 net, /' proc/modules");
	assert_false(kernel_symbols_stale(kernel));
	specimen_run("sed -i 's/c003/c007/' proc/modules");
	assert_true(kernel_symbols_stale(kernel));
}

static void hidden_addresses_are_explained(void **state)
{
	struct kernel_symbols *kernel = NULL;

	(void)state;
	make_machine("0000000000000000 T _text\n0000000000000000 T memcpy\n");
	assert_fails(kernel_symbols_load(&kernel), "hides the addresses");
	make_machine("");
	assert_fails(kernel_symbols_load(&kernel), "it is empty");
	assert_fails(explain_hidden_addresses(2, 2, true), "sysctl kernel.kptr_restrict=1");
	assert_fails(explain_hidden_addresses(2, 2, false), "=0 kernel.perf_event_paranoid=1");
	assert_fails(explain_hidden_addresses(1, 1, false), "sysctl kernel.kptr_restrict=0");
	assert_fails(explain_hidden_addresses(1, 2, false), "paranoid=1 kernel.kptr_restrict=0");
	assert_fails(explain_hidden_addresses(0, 2, false), "perf_event_paranoid is 2;");
	assert_fails(explain_hidden_addresses(1, 2, true), "--cap-add SYSLOG");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(addresses_are_placed_and_named),
		cmocka_unit_test(no_damage_to_the_cache_changes_an_answer),
		cmocka_unit_test(the_cache_serves_only_what_cannot_have_changed),
		cmocka_unit_test(build_ids_come_from_notes),
		cmocka_unit_test(only_loading_makes_a_snapshot_stale),
		cmocka_unit_test(hidden_addresses_are_explained),
	};

	return cmocka_run_group_tests(tests, specimen_enter, specimen_leave);
}
