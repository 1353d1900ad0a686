/* Unwind tables that are in no file, as a jitdump has them for one function. */
#pragma once

#include "xperf/unwind/rule.h"

/* `eh_frame` is laid out as if it followed the code, at the next multiple of 8 bytes. Fills in a
 * zeroed rule for an offset in the code, or returns false. For 64-bit code of our byte order. */
bool loose_cfi_rule(const struct unwind_arch *arch, struct cursor eh_frame, uint64_t code_size,
		    uint64_t offset, struct unwind_rule *rule);
