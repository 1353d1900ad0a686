/* A file's .eh_frame, .debug_frame and .ARM.exidx, as rules for the unwinder. */
#pragma once

#include "xperf/binary/symbols.h"
#include "xperf/unwind/unwind.h"

struct unwind_info;

/* Borrows `file`; copies what it needs of `search`. Sections are read when a rule needs them. */
NEVER_NULL struct unwind_info *unwind_info_new(struct elf_file *file,
					       const struct debug_search *search);
void unwind_info_free(struct unwind_info *info); /* accepts NULL */

/* Lasts as long as `info`. NULL if the file's machine has no table. */
struct rule_cache *unwind_info_rules(struct unwind_info *info);
