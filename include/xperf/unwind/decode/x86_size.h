/* The length of an x86 instruction, which its form gives away even if its meaning is unknown. */
#pragma once

#include "xperf/base/cursor.h"

/* Of the first in `bytes`. At least 1. */
size_t x86_instruction_size(struct cursor bytes, unsigned int word_size);
