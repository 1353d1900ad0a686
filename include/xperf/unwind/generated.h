/* Generated code has no file to hold its unwind tables, so its runtime is asked frame by frame. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "xperf/base/cursor.h"

struct unwind_arch;
struct unwind_rule;

/* The outermost frame of a walk so far. One walk may ask about a frame twice. */
struct generated_frame {
	const struct unwind_arch *arch;
	uint64_t ip; /* of a caller: one less than its return address */
	bool is_interrupted; /* it is not at a call, so its frame may be half built */
	const uint64_t *registers; /* by their DWARF numbers */
	uint64_t known_registers; /* a bit for each */
	uint64_t stack_address; /* where the copy begins */
	struct cursor stack;
};
