/* The texts of /proc/kallsyms, /proc/modules and /proc/PID/maps, with a NUL between them. */
#include "../../src/binary/kernel/text.h"
#include "fuzz/fuzz.h"
#include "xperf/collect/track/process_files.h"

void fuzz_seeds(void)
{
	static const char seed[] =
		"0000000000000000 A fixed_percpu_data\nffffffff81000000 T _text\n"
		"ffffffff81000000 T _stext\nffffffff81000100 t work\nffffffff81000100 W alias\n"
		"ffffffff81002000 T _etext\nffffffff81003000 D data\n"
		"ffffffffc0001000 t ext4_read\t[ext4]\nffffffffc0009000 t bpf_prog_1\t[bpf]\n\0"
		"ext4 16384 1 jbd2, Live 0xffffffffc0001000 (E)\n\0"
		"00401000-00403000 r-xp 00001000 103:0a 12    /bin/a b (deleted)\n"
		"7f0000000000-7f0000001000 rwxp 00000000 00:00 0 \n";

	fuzz_seed(seed, sizeof(seed));
}

static void look_up(struct kernel_symbols *kernel, uint64_t ip)
{
	struct function function;
	uint32_t part;
	uint64_t offset;

	if (kernel_symbols_place(kernel, ip, &part, &offset) &&
	    kernel_symbols_find(kernel, part, offset, &function)) {
		fuzz_require(offset - function.file_offset < function.size);
		free(xstrdup(function.name ?: ""));
	}
}

void fuzz_one(struct cursor input)
{
	const char *kallsyms = cursor_string(&input);
	const char *modules = cursor_string(&input);
	owned(kernel_symbols) kernel =
		kernel_symbols_parse(xstrdup(kallsyms), *modules ? xstrdup(modules) : NULL);
	scoped(process_maps) maps = { 0 };

	for (const char *line = kallsyms; kernel && line && *line; line = strchr(line + 1, '\n'))
		look_up(kernel, strtoull(line, NULL, 16) + 1);
	process_maps_parse(fuzz_text(input), &maps);
}
