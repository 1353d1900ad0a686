/* Follows the jumps and calls in machine code, to find out where it can lead. */
#pragma once

#include "position.h"

/* Whether the instruction before `at` is a call, which is then left in `call`. */
bool find_call_before(const struct unwind_arch *arch, struct code *code, struct position at,
		      struct instruction *call);

enum reach {
	REACH_NEVER,
	REACH_REMOTELY, /* only by a tail call through a pointer, or by an exception */
	REACH_MAYBE, /* by a call through a pointer, a linker's stub or a switch */
	REACH_SURELY,
};

/* Whether a function that starts at `start` gets to the byte at `goal`, itself or by tail calls. */
enum reach analyse_reach(const struct unwind_arch *arch, struct code *code, struct position start,
			 uint64_t goal);

/* Whether code that is interrupted at `at`, or resumes there, is about to hand an exception to its
 * handler: it loads the stack pointer from a register other than `frame_base`. */
bool is_about_to_switch(const struct unwind_arch *arch, struct code *code, struct position at,
			unsigned frame_base);

/* Where the straight run of code that starts a process ends. */
uint64_t find_entry_end(const struct unwind_arch *arch, struct code *code, struct position entry);

/* Gives the targets of a FLOW_TABLE instruction, and returns their number. */
#define TABLE_TARGET_LIMIT 256
size_t find_table_targets(struct code *code, uint64_t table, unsigned entry_size,
			  uint64_t targets[TABLE_TARGET_LIMIT]);
