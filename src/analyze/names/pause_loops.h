/* Recognizes the loop in which a thread spins until another thread changes a word of memory. */
#pragma once

#include "xperf/binary/disassembler.h"

/* Whether the instruction at `vaddr` is on a short loop that has the CPU's hint for spinning, and
 * calls nothing. `code` is one function. */
bool pause_loop_holds(const struct disassembly *code, uint64_t vaddr);
