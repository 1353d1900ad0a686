#include "go_specimen.h"

#include <elf.h>

/* Addresses, which are also file offsets. */
enum {
	TEXT = GO_SPECIMEN_TEXT,
	TEXT_END = TEXT + 48,
	HEADER = 0x140,
	NAMES = 0x1a0,
	UNIT_FILES = 0x1d0,
	FILE_NAMES = 0x1d8,
	VALUES = 0x1e0,
	FUNCTIONS = 0x200,
	OUTER = 0x240,
	LEAF = 0x2a0,
	DATA = 0x300,
	TREE = 0x310,
	MODULE = 0x340,
	END = MODULE + 50 * 8,
};

static const char names[] = "main.outer\0main.leaf\0main.inlined";
static const uint8_t values[] = {
	0, /* stands for none */
	2,  4,	48, 28, 0, /* at 1: the frame sizes of main.outer */
	2,  32, 0, /* at 6: file 0 throughout */
	22, 16, 13, 16, 0, /* at 9: the lines */
	0,  16, 2,  16, 0, /* at 14: the inlined calls */
	2,  8,	0, /* at 19: the frame sizes of main.leaf */
};

static void seek(struct buffer *segment, size_t vaddr)
{
	while (segment->size < vaddr - TEXT)
		buffer_put_le(segment, 0, 1);
}

static void put_all(struct buffer *segment, unsigned size, const uint64_t *fields, size_t count)
{
	for (size_t i = 0; i < count; i++)
		buffer_put_le(segment, fields[i], size);
}

#define PUT(segment, size, ...)                                   \
	put_all(segment, size, (const uint64_t[]){ __VA_ARGS__ }, \
		sizeof((const uint64_t[]){ __VA_ARGS__ }) / sizeof(uint64_t))

static void put_functions(struct buffer *segment, unsigned release)
{
	unsigned size = release == 16 ? 8 : 4;
	uint64_t text = release == 16 ? TEXT : 0;

	PUT(segment, size, text, OUTER - FUNCTIONS, text + 32, LEAF - FUNCTIONS, text + 48);
	seek(segment, OUTER);
	PUT(segment, size, text);
	PUT(segment, 4, 0, 0, 0, 1, 6, 9, 3, 0);
	if (release == 20)
		PUT(segment, 4, 9);
	PUT(segment, 4, 4 << 24, 0, 0, 14);
	if (release == 16)
		PUT(segment, 8, 0, 0, 0, TREE);
	else
		PUT(segment, 4, UINT32_MAX, UINT32_MAX, UINT32_MAX, TREE - DATA);
	seek(segment, LEAF);
	PUT(segment, size, text + 32);
	PUT(segment, 4, sizeof("main.outer"), 0, 0, 19);
	seek(segment, TREE + (release == 20 ? 4 : 12));
	PUT(segment, 4, sizeof("main.outer\0main.leaf"), 8);
}

static void put_module(struct buffer *segment, unsigned release)
{
	static const uint64_t parts[] = { NAMES, UNIT_FILES, FILE_NAMES, VALUES, FUNCTIONS, DATA };

	PUT(segment, 8, HEADER);
	for (size_t i = 0; i + 1 < ARRAY_SIZE(parts); i++)
		PUT(segment, 8, parts[i], parts[i + 1] - parts[i], parts[i + 1] - parts[i]);
	seek(segment, MODULE + 22 * 8);
	PUT(segment, 8, TEXT, TEXT_END);
	seek(segment, MODULE + (release == 20 ? 40 : 38) * 8);
	PUT(segment, 8, DATA);
	seek(segment, END);
}

void go_specimen_segment(struct buffer *segment, unsigned release)
{
	seek(segment, HEADER);
	PUT(segment, 4, release == 16 ? 0xfffffffa : release == 18 ? 0xfffffff0 : 0xfffffff1);
	PUT(segment, 1, 0, 0, 1, 8);
	PUT(segment, 8, 2, 1);
	if (release > 16)
		PUT(segment, 8, 0);
	PUT(segment, 8, NAMES - HEADER, UNIT_FILES - HEADER, FILE_NAMES - HEADER, VALUES - HEADER,
	    FUNCTIONS - HEADER);
	seek(segment, NAMES);
	buffer_put(segment, names, sizeof(names));
	seek(segment, FILE_NAMES);
	buffer_put(segment, "app.go", sizeof("app.go"));
	seek(segment, VALUES);
	buffer_put(segment, values, sizeof(values));
	seek(segment, FUNCTIONS);
	put_functions(segment, release);
	seek(segment, MODULE);
	put_module(segment, release);
}

struct elf_file *go_specimen_file(struct cursor segment)
{
	struct {
		Elf64_Ehdr header;
		Elf64_Phdr segment;
		uint8_t padding[TEXT - sizeof(Elf64_Ehdr) - sizeof(Elf64_Phdr)];
	} start = {
		.header = { .e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64,
					 ELFDATA2LSB, 1 },
			    .e_type = ET_EXEC,
			    .e_machine = EM_X86_64,
			    .e_version = EV_CURRENT,
			    .e_phoff = sizeof(Elf64_Ehdr),
			    .e_ehsize = sizeof(Elf64_Ehdr),
			    .e_phentsize = sizeof(Elf64_Phdr),
			    .e_phnum = 1 },
		.segment = { .p_type = PT_LOAD,
			     .p_flags = PF_R | PF_W | PF_X,
			     .p_filesz = TEXT + segment.left },
	};
	scoped(buffer) image = { 0 };
	struct elf_file *file;

	buffer_put(&image, &start, sizeof(start));
	buffer_put(&image, segment.next, segment.left);
	if (elf_file_from_memory(image.bytes, image.size, "go", &file))
		abort();
	return file;
}
