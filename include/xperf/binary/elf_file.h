/* An ELF file of any class, byte order and machine. Keep each on one thread. */
#pragma once

#include <sys/stat.h>

#include "xperf/base/buffer.h"
#include "xperf/base/cursor.h"
#include "xperf/base/error.h"

/* A build id, or for a file with none a hash of its contents. Unused bytes are zero. */
struct binary_id {
	uint8_t bytes[32];
	uint8_t size; /* 0: unknown */
	bool is_content_hash;
};

struct elf_file;

/* Takes the descriptor, even on failure. `path` is the name under which the program knew the file.
 * Reads only headers. If the file is later rewritten in place, whatever had not been read by then
 * is treated as absent: nothing crashes, and nothing comes from the new contents. */
struct error *elf_file_open(int fd, const char *path, struct elf_file **file);
/* Copies the bytes; for the vdso. */
struct error *elf_file_from_memory(const void *bytes, size_t size, const char *name,
				   struct elf_file **file);
void elf_file_free(struct elf_file *file); /* accepts NULL */
DEFINE_OWNED(elf_file)

const struct binary_id *elf_file_id(struct elf_file *file);
const char *elf_file_path(const struct elf_file *file);
uint64_t elf_file_mtime_s(const struct elf_file *file);
unsigned int elf_file_word_size(const struct elf_file *file); /* 4 or 8 */
enum byte_order elf_file_order(const struct elf_file *file);
/* As it was when the file was opened, or last found unchanged. */
const struct stat *elf_file_status(const struct elf_file *file);
/* One that the caller closes, or -1. */
int elf_file_duplicate_descriptor(const struct elf_file *file);
/* Whether it has been written to since it was opened. Renaming or deleting it does not count. */
bool elf_file_changed(const struct elf_file *file);
/* Reads its build id again, or else all of it if elf_file_id() has, to find a write that left no
 * mark on its size and times. elf_file_changed() tells the result. */
void elf_file_verify(struct elf_file *file);
/* A fresh view of a changed file that still has the same build id, as after `touch`; else NULL. */
struct elf_file *elf_file_reopen(const struct elf_file *file);
/* An executable (static, PIE or not) rather than a shared library. */
bool elf_file_is_program(const struct elf_file *file);
/* False for a separate debug file, which has the addresses of code but not its bytes. */
bool elf_file_has_code(const struct elf_file *file);
/* Appends the bytes at an address, or nothing unless the file has them all. */
bool elf_file_read_code(const struct elf_file *file, uint64_t vaddr, uint64_t size,
			struct buffer *bytes);
/* Through the loadable segment that holds the offset; false if there is none. */
bool elf_file_to_vaddr(const struct elf_file *file, uint64_t file_offset, uint64_t *vaddr);

struct loaded_segment {
	uint64_t vaddr;
	uint64_t file_offset;
	uint64_t size; /* in the file */
	bool is_executable;
};

/* Counts only the loadable ones. False past the last. */
bool elf_file_loaded_segment(const struct elf_file *file, size_t index,
			     struct loaded_segment *loaded);

/* On ARM these differ by the kernel's boot code. */
enum kernel_origin {
	KERNEL_FIRST_BYTE, /* the symbol _text */
	KERNEL_TEXT_SECTION,
};

/* That address in a kernel's file, as linked. */
uint64_t elf_file_kernel_start(struct elf_file *file, enum kernel_origin origin);

/* Finds the GNU build id in a run of notes, each padded to `alignment`. */
bool build_id_from_notes(struct cursor notes, unsigned int alignment, struct binary_id *id);
