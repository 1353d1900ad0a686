/* ARM's exception index, which describes a function only between its prologue and its epilogue. */
#pragma once

#include "../elf_private.h"
#include "xperf/unwind/rule.h"

/* Fills in a zeroed rule. `index` keeps the table between calls, and starts out empty.
 * False for "cannot unwind" too, which linkers also write for code that has no entry. */
bool unwind_rule_from_exidx(const struct elf_file *file, struct buffer *index, uint64_t vaddr,
			    struct unwind_rule *rule);
