/* Unwind rules for V8's builtins and bytecode handlers. They are in the file of Node or Chromium,
 * but were made by V8's own compilers, and have no unwind tables. */
#pragma once

#include "../elf_private.h"
#include "xperf/base/id_map.h"
#include "xperf/binary/spans.h"
#include "xperf/unwind/rule.h"

/* All zero is empty. */
struct v8_builtins {
	bool were_sought;
	struct span_list spans;
	uint64_t prologue; /* where the one begins that builds its caller's frame */
	struct id_map states; /* by where a builtin begins */
};

void v8_builtins_clear(struct v8_builtins *builtins);

/* As `exact_rule` in struct rule_source. False for any other code. */
bool v8_builtins_rule(struct v8_builtins *builtins, struct elf_file *file, uint64_t vaddr,
		      struct unwind_rule *rule);
