/* From a frame in a VM's generated x86-64 code to its caller. */
#pragma once

#include "vm.h"
#include "xperf/unwind/rule.h"

/* What was learnt of a frame. */
struct java_frame {
	uint64_t ip; /* as in struct generated_frame */
	uint64_t sp;
	struct blob *blob; /* NULL if unknown */
	bool is_interrupted;
	uint64_t pc; /* of compiled code: where it was interrupted, or will go on; 0 for nowhere */
	const struct java_method *method; /* that the interpreter runs; may be NULL */
	uint32_t bytecode_index; /* UINT32_MAX if unknown */
};

/* For a frame of which only the address is known. */
struct java_frame java_frame_at(struct vm *vm, uint64_t ip, bool is_interrupted);

/* Fills in a zeroed rule. That cuts the stack unless the caller that it leads to has been checked.
 * `is_innermost` if no other generated frame lies between this one and the sampled one. */
struct java_frame java_frame_unwind(struct vm *vm, const struct generated_frame *frame,
				    bool is_innermost, struct unwind_rule *rule);
