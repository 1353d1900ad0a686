/* A snapshot of the running kernel's code and modules. Offsets count from the start of a part, so
 * they mean the same after a reboot has moved it. */
#pragma once

#include "xperf/binary/symbols.h"

/* Part 0 is the kernel itself. */
struct kernel_part {
	const char *name; /* "kallsyms", or a module's name in brackets: "[ext4]", "[bpf]" */
	struct binary_id id;
};

struct kernel_symbols;

/* Slow the first time after a boot; from then on a cache serves, with the same answers.
 * Fails, with cause and remedy, if the kernel hides its addresses from this user. */
struct error *kernel_symbols_load(struct kernel_symbols **kernel);
/* Takes the texts of /proc/kallsyms and /proc/modules; the second may be NULL.
 * NULL if no code has an address. */
struct kernel_symbols *kernel_symbols_parse(char *kallsyms, char *modules);
void kernel_symbols_free(struct kernel_symbols *kernel); /* accepts NULL */
DEFINE_OWNED(kernel_symbols)

/* False if the address is in no known code. */
bool kernel_symbols_place(struct kernel_symbols *kernel, uint64_t ip, uint32_t *part,
			  uint64_t *offset);
const struct kernel_part *kernel_symbols_part(struct kernel_symbols *kernel, uint32_t part);
/* NO_INDEX if there is none. */
uint32_t kernel_symbols_part_named(const struct kernel_symbols *kernel, const char *name);
/* Of the part of the running kernel that has this name; empty if it has none. Cheap. */
struct binary_id kernel_running_id(const char *name);
/* As symbol_table_find(), but the name lasts only until the next call on `kernel`. */
bool kernel_symbols_find(struct kernel_symbols *kernel, uint32_t part, uint64_t offset,
			 struct function *function);
/* Whether modules were loaded or unloaded since the snapshot. Cheap. */
bool kernel_symbols_stale(const struct kernel_symbols *kernel);
