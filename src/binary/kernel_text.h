/* The part of kernel_symbols.c that needs no kernel. */
#pragma once

#include "xperf/binary/kernel_symbols.h"

/* Takes the texts of /proc/kallsyms and /proc/modules; the second may be NULL.
 * NULL if no code has an address. */
struct kernel_symbols *kernel_symbols_parse(char *kallsyms, char *modules);

/* Why a kernel with these settings shows only zeros. */
NEVER_NULL struct error *explain_hidden_addresses(int64_t kptr_restrict, int64_t paranoid,
						  bool is_root);
