/* Unwind rules for the code that one process generated: from a jitdump's tables or, for V8 and for
 * CPython's trampolines, from the code. */
#pragma once

#include "xperf/base/id_map.h"
#include "xperf/collect/runtime/jit.h"
#include "xperf/unwind/rule.h"

/* All zero is empty. */
struct jit_rules {
	uint32_t pid; /* whose memory may be read for code that no file has yet; 0 for none */
	struct id_map states; /* by load */
	struct id_map from_tables; /* by load and offset; NULL where they give no rule */
	struct id_map trampolines; /* by address; NULL where there is none */
	size_t bytes; /* that these hold, roughly */
	bool lacks_code; /* the last search failed for that reason */
};

void jit_rules_clear(struct jit_rules *rules);

/* Fills in a zeroed rule for an address in the function, or returns false. */
bool jit_rules_find(struct jit_rules *rules, const struct jit_function *function,
		    const struct unwind_arch *arch, uint64_t ip, struct unwind_rule *rule);
/* For code that has no name yet, as while CPython holds back its jitdump: finds a rule if the
 * process's memory has a whole trampoline there. */
bool jit_rules_find_trampoline(struct jit_rules *rules, const struct unwind_arch *arch, uint64_t ip,
			       struct unwind_rule *rule);
