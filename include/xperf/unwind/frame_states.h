/* Where one function has its return address at each instruction, found by following its code from
 * the entry. It serves code that keeps a frame pointer or a frame of one size, but that need not
 * end in a plain return, as V8's often does not. For x86-64. */
#pragma once

#include "xperf/unwind/rule.h"

#define FRAME_STATES_CODE_LIMIT MIB

enum calling_convention {
	CONVENTION_C,
	/* Has a frame after any call, and wherever only a table or an exception leads. */
	CONVENTION_V8_FUNCTION,
	/* May make a call with no frame, and may be entered in the frame of what jumps to it. */
	CONVENTION_V8_BUILTIN,
	/* The builtin that builds its caller's frame, and so stands in for that function. */
	CONVENTION_V8_PROLOGUE,
};

struct frame_states;

/* NULL for another architecture, or for too much code. Does not keep `code`. */
struct frame_states *frame_states_new(const struct unwind_arch *arch, struct cursor code,
				      enum calling_convention convention);
void frame_states_free(struct frame_states *states); /* accepts NULL */

/* Fills in a zeroed rule. `offset` is that of an instruction, or of the last byte of a call. False
 * where the code does not show the answer. Accepts NULL. */
bool frame_states_rule(const struct frame_states *states, uint64_t offset,
		       struct unwind_rule *rule);
