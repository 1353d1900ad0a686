/* What the readers of this stage need from an elf_file. Pointers and cursors last as long as it. */
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "xperf/base/buffer.h"
#include "xperf/base/cursor.h"
#include "xperf/base/vector.h"
#include "xperf/binary/symbols.h"

struct elf_section {
	const char *name; /* "" if damaged */
	GElf_Shdr header;
	const Elf_Data *data; /* once read */
	void *inflated;
};

struct notes_place {
	uint64_t file_offset;
	uint64_t size;
	unsigned int alignment;
};

/* Outside elf_file.c and debug_file.c, read only. */
struct elf_file {
	/* Reads with pread(), never through a mapping, so truncation cannot raise SIGBUS. Whatever
	 * libelf or libdw has read through it counts only if !elf_file_changed() afterwards. */
	Elf *elf;
	char *path;
	GElf_Ehdr header;
	enum byte_order order;
	unsigned int word_size; /* 4 or 8 */
	VECTOR(GElf_Phdr) segments;
	VECTOR(struct elf_section) sections; /* by section index */

	int fd; /* -1 if the file is in `memory` */
	struct stat status;
	uint8_t *memory;
	uint64_t size;
	struct binary_id build_id; /* size 0 if there is none */
	struct notes_place build_id_place;
	struct binary_id content_id;
	bool is_rewritten; /* though its size and modification time are as they were */
	bool debug_searched;
	struct elf_file *debug;
};

/* Through the loadable segment that holds the address; false if there is none. */
bool elf_file_to_offset(const struct elf_file *file, uint64_t vaddr, uint64_t *file_offset);
/* How many bytes of its section follow an address in code; 0 if the address is not in code. */
uint64_t elf_file_code_after(const struct elf_file *file, uint64_t vaddr);

/* The first that matches, or NULL. A section must have bytes in the file. */
const GElf_Phdr *elf_file_segment(const struct elf_file *file, uint32_t type);
struct elf_section *elf_file_section(const struct elf_file *file, const char *name);
struct elf_section *elf_file_section_of_type(const struct elf_file *file, uint32_t type);
/* NULL if there is no .text. In a debug file it has an address but no bytes. */
const GElf_Shdr *elf_file_text_header(const struct elf_file *file);

/* A section's bytes, decompressed, read once and kept; libdw then sees the same bytes.
 * Empty if `section` is NULL or damaged, or the file changed before the first call. */
struct cursor elf_file_contents(struct elf_file *file, struct elf_section *section);

/* Replaces the contents of `bytes` with a part of the file, and returns a cursor over them.
 * Empty if the part is not all there, or the file has changed. */
struct cursor elf_file_read(const struct elf_file *file, uint64_t file_offset, uint64_t size,
			    struct buffer *bytes);
/* The same, from an address to the end of its segment or `limit` bytes, whichever is first. */
struct cursor elf_file_read_at(const struct elf_file *file, uint64_t vaddr, uint64_t limit,
			       struct buffer *bytes);

/* The value of a DT_ tag; false if the file has none. */
bool elf_file_dynamic(const struct elf_file *file, uint64_t tag, uint64_t *value);

/* An address-sized integer of this file. */
static inline uint64_t elf_file_word(const struct elf_file *file, struct cursor *cursor)
{
	return file->word_size == 8 ? cursor_u64(cursor) : cursor_u32(cursor);
}
