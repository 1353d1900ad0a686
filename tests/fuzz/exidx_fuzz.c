/* .ARM.exidx and the entries that it points to, in an ELF file that is otherwise sound. The input
 * is the index, the rest of the file, and a thread. */
#include "../../src/binary/unwind/unwind_exidx.h"
#include "fuzz/unwinding.h"
#include "xperf/binary/unwind_info.h"

#define ARM (&fuzz_machines[3])

enum {
	INDEX_OFFSET = sizeof(Elf32_Ehdr) + 2 * sizeof(Elf32_Phdr)
};

void fuzz_seeds(void)
{
	/* A function's distance from the row, then its instructions or the distance to them. */
	static const uint32_t index[] = { 0x40, 0x80a8b0b0, 0x48, 0x80978408, 0x50,
					  0x14, 0x58,	    0x14, 0x60,	      1 };
	static const uint32_t rest[32] = { 0x8101b108, 0xb27fc981, 0x10, 0x01b10f3f, 0x8400b0b0 };

	for (uint64_t offset = 0x44; offset < 0x90; offset += 0x10) {
		scoped(buffer) seed = { 0 };

		buffer_put_le(&seed, sizeof(index), 2);
		buffer_put(&seed, index, sizeof(index));
		buffer_put_le(&seed, sizeof(rest), 2);
		buffer_put(&seed, rest, sizeof(rest));
		fuzz_put_thread(&seed, ARM, INDEX_OFFSET + offset);
		fuzz_seed(seed.bytes, seed.size);
	}
}

static void put_file(struct buffer *image, struct cursor index, struct cursor rest)
{
	Elf32_Word size = INDEX_OFFSET + index.left + rest.left;
	Elf32_Ehdr header = {
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS32, ELFDATA2LSB, 1 },
		.e_type = ET_DYN,
		.e_machine = EM_ARM,
		.e_version = EV_CURRENT,
		.e_phoff = sizeof(header),
		.e_ehsize = sizeof(header),
		.e_phentsize = sizeof(Elf32_Phdr),
		.e_phnum = 2,
	};
	Elf32_Phdr segments[] = {
		{ .p_type = PT_LOAD, .p_filesz = size, .p_memsz = size, .p_flags = PF_R | PF_X },
		{ .p_type = PT_ARM_EXIDX,
		  .p_offset = INDEX_OFFSET,
		  .p_vaddr = INDEX_OFFSET,
		  .p_filesz = index.left },
	};

	buffer_put(image, &header, sizeof(header));
	buffer_put(image, segments, sizeof(segments));
	buffer_put(image, index.next, index.left);
	buffer_put(image, rest.next, rest.left);
}

void fuzz_one(struct cursor input)
{
	struct cursor index = fuzz_field(&input);
	scoped(buffer) image = { 0 };
	scoped(buffer) table = { 0 };
	owned(elf_file) file = NULL;

	put_file(&image, index, fuzz_field(&input));
	fuzz_require(fuzz_succeeds(elf_file_from_memory(image.bytes, image.size, "arm", &file)));
	for (uint64_t vaddr = INDEX_OFFSET; vaddr < image.size; vaddr += image.size / 16) {
		struct unwind_rule rule = { 0 };

		unwind_rule_from_exidx(file, &table, vaddr, &rule);
		fuzz_require(rule.save_count <= UNWIND_REGISTER_LIMIT);
	}

	struct unwind_info *info = unwind_info_new(file, NULL);

	fuzz_unwind(ARM, unwind_info_rules(info), image.size, input);
	unwind_info_free(info);
}
