#include "plt.h"

#include "elf_symbols.h"
#include "xperf/base/id_map.h"

struct stub {
	uint64_t vaddr;
	uint64_t got_vaddr; /* DT_PLTGOT */
	uint32_t ebx_distance; /* from there to what %ebx holds in i386 code */
	uint64_t slot; /* found by the decoder, as is the size */
	uint32_t size;
};

struct plt_machine {
	uint16_t machine;
	uint32_t alignment; /* of stubs */
	uint32_t ifunc_relocation;
	bool (*decode)(struct cursor code, struct stub *stub);
};

/* Steps over the bytes if they come next. */
static bool accept(struct cursor *code, const char *bytes)
{
	struct cursor after = *code;
	const uint8_t *next = cursor_bytes(&after, strlen(bytes));

	if (!next || memcmp(next, bytes, strlen(bytes)) != 0)
		return false;
	*code = after;
	return true;
}

#define X86_LONGEST_STUB 16

static bool decode_x86_64(struct cursor code, struct stub *stub)
{
	size_t before = code.left;

	accept(&code, "\xf3\x0f\x1e\xfa"); /* endbr64 */
	if (accept(&code, "\x41\xbb")) /* mov $INDEX, %r11d, from mold */
		cursor_u32(&code);
	accept(&code, "\xf2"); /* bnd */
	if (!accept(&code, "\xff\x25")) /* jmp *N(%rip) */
		return false;

	int32_t distance = (int32_t)cursor_u32(&code);

	stub->slot = stub->vaddr + (before - code.left) + (uint64_t)distance;
	stub->size = X86_LONGEST_STUB;
	return !code.failed;
}

static bool decode_i386(struct cursor code, struct stub *stub)
{
	accept(&code, "\xf3\x0f\x1e\xfb"); /* endbr32 */
	/* mold has %ebx point elsewhere than other linkers do. Its header, which comes before the
	 * stubs, tells where: push %ecx; lea N(%ebx), %ecx gives the second word at DT_PLTGOT. */
	if (accept(&code, "\x51\x8d\x8b")) {
		stub->ebx_distance = sizeof(uint32_t) - cursor_u32(&code);
		return false;
	}
	if (accept(&code, "\xb9")) /* mov $INDEX, %ecx, from mold */
		cursor_u32(&code);
	if (accept(&code, "\xff\x25")) /* jmp *N */
		stub->slot = cursor_u32(&code);
	else if (accept(&code, "\xff\xa3")) /* jmp *N(%ebx) */
		stub->slot = (uint32_t)(stub->got_vaddr + stub->ebx_distance + cursor_u32(&code));
	else
		return false;
	stub->size = X86_LONGEST_STUB;
	return !code.failed;
}

static bool decode_arm64(struct cursor code, struct stub *stub)
{
	size_t before = code.left;

	accept(&code, "\x5f\x24\x03\xd5"); /* bti c */

	uint64_t page = (stub->vaddr + (before - code.left)) & ~UINT64_C(0xfff);
	uint32_t adrp = cursor_u32(&code);
	uint32_t load = cursor_u32(&code);

	/* adrp x16, PAGE; ldr x17, [x16, N] */
	if ((adrp & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211)
		return false;

	uint64_t pages = (adrp >> 3 & 0x1ffffc) | (adrp >> 29 & 3);

	stub->slot = page + (((pages ^ 0x100000) - 0x100000) << 12) + (load >> 10 & 0xfff) * 8;
	cursor_u32(&code); /* add x16, x16, N */
	accept(&code, "\x9f\x21\x03\xd5"); /* autia1716 */
	cursor_u32(&code); /* br x17 */
	stub->size = (uint32_t)(before - code.left);
	return !code.failed;
}

static uint32_t arm_immediate(uint32_t instruction)
{
	uint32_t value = instruction & 0xff;
	uint32_t rotation = instruction >> 7 & 0x1e;

	return rotation ? value >> rotation | value << (32 - rotation) : value;
}

static bool decode_arm(struct cursor code, struct stub *stub)
{
	size_t before = code.left;

	if (accept(&code, "\x78\x47")) /* bx pc, for callers in Thumb code */
		cursor_u16(&code);

	uint32_t slot = (uint32_t)(stub->vaddr + (before - code.left)) + 8;
	uint32_t instruction = cursor_u32(&code);

	/* From mold, and lld if the slot is far: ldr ip, [pc, 4]; add ip, ip, pc; ldr pc, [ip] */
	if (instruction == 0xe59fc004 && cursor_u32(&code) == 0xe08cc00f &&
	    cursor_u32(&code) == 0xe59cf000) {
		stub->slot = (uint32_t)(slot + sizeof(instruction) + cursor_u32(&code));
		stub->size = (uint32_t)(before - code.left);
		return !code.failed;
	}
	if (instruction >> 12 != 0xe28fc) /* add ip, pc, N */
		return false;
	do {
		slot += arm_immediate(instruction);
		instruction = cursor_u32(&code);
	} while (instruction >> 12 == 0xe28cc); /* add ip, ip, N */
	stub->slot = slot + (instruction & 0xfff);
	stub->size = (uint32_t)(before - code.left);
	return instruction >> 12 == 0xe5bcf; /* ldr pc, [ip, N]! */
}

static const struct plt_machine machines[] = {
	{ EM_X86_64, 8, R_X86_64_IRELATIVE, decode_x86_64 },
	{ EM_386, 8, R_386_IRELATIVE, decode_i386 },
	{ EM_AARCH64, 4, R_AARCH64_IRELATIVE, decode_arm64 },
	{ EM_ARM, 4, R_ARM_IRELATIVE, decode_arm },
};

static const struct plt_machine *machine_of(const struct elf_file *file)
{
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++)
		if (machines[i].machine == file->header.e_machine)
			return &machines[i];
	return NULL;
}

bool plt_is_section(const struct elf_file *file, const struct elf_section *section)
{
	static const char *const names[] = { ".plt", ".plt.sec", ".plt.got", ".plt.bnd", ".iplt" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (strcmp(section->name, names[i]) == 0)
			return machine_of(file) && (section->header.sh_flags & SHF_EXECINSTR);
	return false;
}

struct plt_reader {
	struct elf_file *file;
	const struct plt_machine *machine;
	const struct span_list *ifuncs;
	struct string_pool *names;
	struct span_list *stubs;
	struct elf_symbols imports;
	uint32_t ebx_distance; /* found in one section, for the next too */
	struct id_map stub_by_slot; /* to its index plus one */
};

static void decode_section(struct plt_reader *reader, const GElf_Shdr *section)
{
	scoped(buffer) bytes = { 0 };
	struct cursor code =
		elf_file_read(reader->file, section->sh_offset, section->sh_size, &bytes);
	struct stub stub = { .vaddr = section->sh_addr, .ebx_distance = reader->ebx_distance };
	struct span_list *stubs = reader->stubs;
	uint32_t step = reader->machine->alignment;

	code.order = ORDER_LITTLE; /* even where data is big-endian */
	elf_file_dynamic(reader->file, DT_PLTGOT, &stub.got_vaddr);
	for (; code.left; cursor_bytes(&code, step), stub.vaddr += step) {
		if (!reader->machine->decode(code, &stub))
			continue;

		struct id_entry *entry = id_map_put(&reader->stub_by_slot, stub.slot);

		if (entry->number && entry->number == stubs->count)
			continue; /* the same stub, less its first instruction */
		entry->number = stubs->count + 1;
		vector_push(stubs, { .start = stub.vaddr,
				     .size = MIN(stub.size, code.left),
				     .traits = SPAN_UNSIZED });
	}
	reader->ebx_distance = stub.ebx_distance;
}

/* The relocation gives only the resolver's address: as its addend, or else in the slot. */
static const char *ifunc_name(const struct plt_reader *reader, uint64_t slot, uint64_t resolver)
{
	const struct elf_file *file = reader->file;
	scoped(buffer) bytes = { 0 };

	if (!resolver) {
		struct cursor content = elf_file_read_at(file, slot, file->word_size, &bytes);

		resolver = elf_file_word(file, &content);
	}
	if (file->header.e_machine == EM_ARM)
		resolver &= ~UINT64_C(1);

	const struct span *ifunc = span_list_find(reader->ifuncs, resolver);

	return ifunc ? ifunc->name : NULL;
}

static void name_stubs(struct plt_reader *reader, const GElf_Shdr *section)
{
	const struct elf_file *file = reader->file;
	scoped(buffer) bytes = { 0 };
	struct cursor entries = elf_file_read(file, section->sh_offset, section->sh_size, &bytes);
	unsigned int type_bits = file->word_size == 8 ? 32 : 8;

	while (entries.left) {
		uint64_t slot = elf_file_word(file, &entries);
		uint64_t info = elf_file_word(file, &entries);
		uint64_t addend = section->sh_type == SHT_RELA ? elf_file_word(file, &entries) : 0;
		const struct id_entry *stub = id_map_find(&reader->stub_by_slot, slot);

		if (!stub || entries.failed)
			continue;

		const char *target = info == reader->machine->ifunc_relocation
					     ? ifunc_name(reader, slot, addend)
					     : elf_symbols_get(&reader->imports, info >> type_bits,
							       &(GElf_Sym){ 0 });

		if (target) {
			autofree char *name =
				xasprintf("%.*s@plt", (int)strcspn(target, "@"), target);

			reader->stubs->items[stub->number - 1].name =
				string_pool_keep(reader->names, name);
		}
	}
}

void plt_read(struct elf_file *file, const struct span_list *ifuncs, struct string_pool *names,
	      struct span_list *stubs)
{
	struct plt_reader reader = {
		.file = file,
		.machine = machine_of(file),
		.ifuncs = ifuncs,
		.names = names,
		.stubs = stubs,
	};

	vector_for_each(section, &file->sections)
		if (plt_is_section(file, section))
			decode_section(&reader, &section->header);
	elf_symbols_read(&reader.imports, file, SHT_DYNSYM);
	vector_for_each(section, &file->sections)
		if ((section->header.sh_type == SHT_REL || section->header.sh_type == SHT_RELA) &&
		    (section->header.sh_flags & SHF_ALLOC))
			name_stubs(&reader, &section->header);
	elf_symbols_clear(&reader.imports);
	id_map_clear(&reader.stub_by_slot);
	span_list_sort(stubs);
	span_list_flatten(stubs);
}
