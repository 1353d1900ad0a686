/* The steps from each frame to its caller, as far as the copy of the stack reaches. */
#pragma once

#include "fast_path.h"

struct registers {
	uint64_t known; /* a bit for each */
	bool sp_is_bound; /* the true stack pointer may be higher */
	uint64_t values[UNWIND_CFA + 1];
};

struct unwinder {
	struct known_call known_calls[KNOWN_CALL_COUNT];
	struct walk walk;
	struct registers registers;
	struct stack_window copy;
	uint64_t word_mask;
	uint64_t unread_address; /* the last one that lay outside the copy */
	uint64_t root_sp, outrun_copy_end; /* as in the result */
	bool contradicts_pc;
	bool lacks_registers; /* the sample has no frame pointer */
	bool may_take_fast_path;
	bool took_fast_path;
	bool fast_path_lost_too_much; /* the walk has to be done again without it */
	struct code_place places[UNWIND_FRAME_LIMIT];
};

enum step {
	STEP_DONE,
	STEP_ROOT,
	STEP_PAST_COPY,
	STEP_LOST,
	STEP_GO_SWITCH, /* the callers are on a goroutine's stack */
};

static inline bool is_unknown(const struct unwinder *unwinder, unsigned number)
{
	return number != UNWIND_CFA && !(unwinder->registers.known & REGISTER_BIT(number));
}

/* Adds the callers of the frame that the walk has, and returns what stopped it. */
enum step step_to_end(struct unwinder *unwinder, enum pc_trust trust);
