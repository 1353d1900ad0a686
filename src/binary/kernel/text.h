/* What the texts of /proc/kallsyms and /proc/modules say. */
#pragma once

#include "xperf/base/string_pool.h"
#include "xperf/binary/kernel/symbols.h"
#include "xperf/binary/spans.h"

#define KERNEL_NAME "kallsyms"

struct listed_part {
	const char *name;
	uint64_t base;
	uint64_t listed_end; /* of a module, by /proc/modules; else 0 */
	struct binary_id id; /* for the caller to fill in */
	struct span_list symbols; /* sorted and disjoint */
};

/* The first part is the kernel itself. All zero is empty. */
struct kernel_listing {
	VECTOR(struct listed_part) parts;
	struct string_pool part_names;
};

/* Cuts up lines of "NAME SIZE USERS DEPENDENTS STATE ADDRESS", which may be NULL, and returns what
 * use does not change: "[NAME] SIZE ADDRESS". The caller frees that. */
NEVER_NULL char *kernel_loaded_modules(char *modules);

/* `modules` is such a result. Cuts up `kallsyms`, and borrows the names in it.
 * False if no code has an address. */
bool kernel_listing_parse(struct kernel_listing *listing, char *kallsyms, const char *modules);
void kernel_listing_clear(struct kernel_listing *listing);

/* Why a kernel with these settings shows only zeros. */
NEVER_NULL struct error *explain_hidden_addresses(int64_t kptr_restrict, int64_t paranoid,
						  bool is_root);
