/* Works out a frame's layout from its machine code, where unwind tables do not give it. */
#pragma once

#include "position.h"

/* Fills in a zeroed rule for the frame as it is before the instruction at `at`. */
bool analyse_frame(const struct unwind_arch *arch, struct code *code, struct position at,
		   bool follows_call, struct unwind_rule *rule);
