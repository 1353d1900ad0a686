/* libdw reads tables only from an ELF file, so one is made around them in memory. */
#include "xperf/binary/loose_cfi.h"

#include <elf.h>
#include <endian.h>
#include <sys/param.h>

#include "unwind_cfi.h"
#include "xperf/base/buffer.h"

#define CODE_VADDR 0x10000
#define SECTION_NAMES "\0.eh_frame"

struct wrapper {
	Elf64_Ehdr header;
	Elf64_Shdr sections[3];
	char names[16];
};

static void wrap(unsigned machine, struct cursor eh_frame, uint64_t vaddr, struct buffer *file)
{
	struct wrapper wrapper = { .names = SECTION_NAMES };

	wrapper.header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
			     BYTE_ORDER == LITTLE_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB, EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = machine,
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct wrapper, sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = ARRAY_SIZE(wrapper.sections),
		.e_shstrndx = 1,
	};
	wrapper.sections[1] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
					    .sh_offset = offsetof(struct wrapper, names),
					    .sh_size = sizeof(SECTION_NAMES) };
	wrapper.sections[2] = (Elf64_Shdr){ .sh_name = 1,
					    .sh_type = SHT_PROGBITS,
					    .sh_flags = SHF_ALLOC,
					    .sh_addr = vaddr,
					    .sh_offset = sizeof(wrapper),
					    .sh_size = eh_frame.left };
	buffer_put(file, &wrapper, sizeof(wrapper));
	buffer_put(file, eh_frame.next, eh_frame.left);
}

bool loose_cfi_rule(const struct unwind_arch *arch, struct cursor eh_frame, uint64_t code_size,
		    uint64_t offset, struct unwind_rule *rule)
{
	unsigned machine = arch == unwind_arch_for_elf(EM_X86_64) ? EM_X86_64 : EM_AARCH64;
	scoped(buffer) file = { 0 };

	if (!eh_frame.left || arch != unwind_arch_for_elf(machine))
		return false;
	wrap(machine, eh_frame, CODE_VADDR + roundup(code_size, 8), &file);
	elf_version(EV_CURRENT);

	Elf *elf = elf_memory((char *)file.bytes, file.size);
	Dwarf_CFI *cfi = elf ? dwarf_getcfi_elf(elf) : NULL;
	bool found =
		unwind_rule_from_cfi(cfi, unwind_arch_registers(arch), CODE_VADDR + offset, rule);

	if (cfi)
		dwarf_cfi_end(cfi);
	elf_end(elf);
	return found;
}
