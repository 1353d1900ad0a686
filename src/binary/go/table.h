/* The function table (pclntab) of a program built by Go 1.16 or later. Go's runtime needs it, so
 * stripping leaves it in the file. */
#pragma once

#include "../elf_private.h"
#include "xperf/binary/source.h"

enum {
	GO_FLAG_TOP_FRAME = 1 << 0,
	GO_FLAG_WRITES_SP = 1 << 1, /* in ways that its table of frame sizes does not describe */
};

struct go_function {
	uint64_t vaddr;
	uint32_t size;
	const char *name; /* lasts as long as the table */
	uint8_t flags; /* always 0 before Go 1.17 */

	/* The rest is private. */
	uint32_t frame_sizes, files, lines, inlined_calls; /* where each one's values are encoded */
	uint32_t first_file;
	uint64_t inline_tree; /* UINT64_MAX if there is none */
};

struct go_table;

/* Whether the file has the marks of Go's linker, whatever its version. */
bool elf_file_is_go(const struct elf_file *file);

/* Borrows `file`. NULL if it has no table of a known version. */
struct go_table *go_table_new(const struct elf_file *file);
void go_table_free(struct go_table *table); /* accepts NULL */

/* False unless a function covers the address. Accepts a NULL table. */
bool go_table_find(const struct go_table *table, uint64_t vaddr, struct go_function *function);
/* How far the function has moved the stack pointer down. False if the table does not say. */
bool go_table_frame_size(const struct go_table *table, const struct go_function *function,
			 uint64_t vaddr, int32_t *bytes);
/* As source_map_find(). Accepts a NULL table. */
size_t go_table_source(struct go_table *table, uint64_t vaddr, const struct source_frame **frames);
/* Whether the program exports a function for C to call. */
bool go_table_has_callbacks(const struct go_table *table);
