/* A file that may have a library inside it. The input is the number of the page that is mapped, in
 * one byte, and the file from its second page on. */
#include <elf.h>
#include <unistd.h>

#include "../../src/collect/track/embedded_file.h"
#include "fuzz/fuzz.h"
#include "xperf/base/file.h"

#define PAGE (4 * KIB)
#define PUT_LIBRARY(seed, bits)                                                              \
	do {                                                                                 \
		Elf##bits##_Ehdr header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, \
							 ELFCLASS##bits, ELFDATA2LSB,        \
							 EV_CURRENT },                       \
					    .e_type = ET_DYN,                                \
					    .e_version = EV_CURRENT,                         \
					    .e_phoff = sizeof(header),                       \
					    .e_phentsize = sizeof(Elf##bits##_Phdr),         \
					    .e_phnum = 1,                                    \
					    .e_shoff = PAGE,                                 \
					    .e_shentsize = sizeof(Elf##bits##_Shdr),         \
					    .e_shnum = 1 };                                  \
		Elf##bits##_Phdr code = { .p_type = PT_LOAD,                                 \
					  .p_flags = PF_X,                                   \
					  .p_filesz = PAGE + 8 };                            \
                                                                                             \
		buffer_put(seed, &header, sizeof(header));                                   \
		buffer_put(seed, &code, sizeof(code));                                       \
	} while (0)

static bool finds_library(struct cursor input)
{
	struct mmap_fields mmap = { .path = "outer", .size = PAGE };
	struct mapper mapper = { .pid = UINT32_MAX, .tid = UINT32_MAX, .parent_pid = UINT32_MAX };
	scoped(buffer) outer = { 0 };
	struct stat status;
	uint64_t start;

	mmap.file_offset = (uint64_t)cursor_u8(&input) * PAGE;
	memset(buffer_extend(&outer, PAGE), 0, PAGE);
	buffer_put(&outer, input.next, input.left);
	fuzz_write_file(mmap.path, cursor_over(outer.bytes, outer.size, ORDER_HOST));
	fuzz_require(stat(mmap.path, &status) == 0);
	mmap.inode = status.st_ino;

	owned(elf_file) file = embedded_file_open(&mapper, &mmap, &start);

	fuzz_require(!file || (start && start <= mmap.file_offset && start < outer.size));
	return file;
}

void fuzz_seeds(void)
{
	for (int is_wide = 0; is_wide < 2; is_wide++) {
		scoped(buffer) seed = { 0 };

		buffer_put_u8(&seed, 2);
		if (is_wide)
			PUT_LIBRARY(&seed, 64);
		else
			PUT_LIBRARY(&seed, 32);
		memset(buffer_extend(&seed, PAGE), 0, PAGE);
		fuzz_require(finds_library(cursor_over(seed.bytes, seed.size, ORDER_HOST)));
		fuzz_seed(seed.bytes, seed.size);
	}
}

void fuzz_one(struct cursor input)
{
	finds_library(input);
}
