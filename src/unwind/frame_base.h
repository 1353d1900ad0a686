/* Works out from a function's code how far above the stack pointer its frame pointer is. */
#pragma once

#include "position.h"

/* Gives register `base` less the stack pointer, just before the instruction that holds the byte at
 * `at`. False unless that is the same on every way there. */
bool find_frame_base(const struct unwind_arch *arch, struct code *code, struct position at,
		     unsigned base, uint32_t *distance);
