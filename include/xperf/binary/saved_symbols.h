/* Symbols that another profiler saved: a copy of /proc/kallsyms, or an ELF object that lists
 * generated code by its address in memory. */
#pragma once

#include "xperf/binary/kernel/symbols.h"

/* Takes the descriptor. NULL if that is -1, or the file is too large or has no addresses. */
struct kernel_symbols *kernel_symbols_read_copy(int fd);

struct code_listing;

/* Takes the descriptor, even on failure. */
struct error *code_listing_open(int fd, const char *path, struct code_listing **listing);
void code_listing_free(struct code_listing *listing); /* accepts NULL */

/* As symbol_table_find(), with addresses for offsets. */
bool code_listing_find(const struct code_listing *listing, uint64_t address,
		       struct function *function);
