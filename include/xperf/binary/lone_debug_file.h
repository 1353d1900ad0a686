/* The separate debug file of a binary that is itself no longer at hand. */
#pragma once

#include "xperf/binary/symbols.h"

/* NULL unless the build-id tree has it. The binary's layout is not known, so wherever a file offset
 * is asked for, this file takes a vaddr. The caller frees it. */
struct elf_file *lone_debug_file_open(const struct binary_id *id,
				      const struct debug_search *search);
