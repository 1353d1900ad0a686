/* Works out a frame's layout from its machine code, where unwind tables do not give it. */
#pragma once

#include "position.h"

/* Fills in a zeroed rule for the frame as it is before the instruction at `at`. */
bool analyse_frame(const struct unwind_arch *arch, struct code *code, struct position at,
		   bool follows_call, struct unwind_rule *rule);

/* The same for a call in a short function that never returns, from what looks like its prologue.
 * The rule is doubtful, since nothing proves where the function starts. */
bool analyse_endless_frame(const struct unwind_arch *arch, struct code *code, struct position at,
			   struct unwind_rule *rule);

/* For ARM: moves `at` back to the previous instruction that pushes the link register, unless that
 * is too far before `goal`. It may be data or another function's, so a few are worth trying. */
#define PROLOGUE_CANDIDATE_LIMIT 3
bool find_earlier_prologue(const struct unwind_arch *arch, struct code *code, uint64_t goal,
			   struct position *at);
