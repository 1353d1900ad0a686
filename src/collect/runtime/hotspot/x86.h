/* What the x86-64 code that HotSpot generates does to the stack, and where it goes. */
#pragma once

#include "code_cache.h"

/* Registers, by their DWARF numbers. */
enum {
	RAX = 0,
	RBX = 3,
	RBP = 6,
	RSP = 7,
	R12 = 12,
	R13 = 13
};

enum frame_shape {
	SHAPE_UNKNOWN,
	SHAPE_BARE, /* rbp is the caller's, and the return address is `depth` above rsp */
	SHAPE_SAVED, /* the same, but the caller's rbp is just below the return address */
	SHAPE_LINKED, /* rbp points to the caller's rbp */
};

struct frame_state {
	enum frame_shape shape;
	int64_t depth;
};

/* Of code that was interrupted, if a prologue or an epilogue is near enough to show it. */
struct frame_state x86_frame_state(const struct blob *blob, uint64_t pc);

/* Whether a call ends just before the address. `target` gets 0 if that is by a register. */
bool x86_follows_call(const struct blob *blob, uint64_t address, uint64_t *target);

/* Whether the instruction there is the kind by which compiled code polls for a safepoint. */
bool x86_is_safepoint(const struct blob *blob, uint64_t address);

/* Finds the smallest loop around `pc` that holds some of the blob's described places. */
bool x86_find_loop(const struct blob *blob, uint64_t pc, uint64_t *start, uint64_t *end);

/* Whether the routine that begins at `start` goes on as far as `pc`. */
bool x86_routine_reaches(const struct blob *blob, uint64_t start, uint64_t pc);

/* The interpreter leaves a frame by `leave`, a pop of the return address and a move to rsp. */
struct interpreter_exit {
	bool has_popped;
	unsigned return_register;
	unsigned sp_register;
};

/* Whether `pc` lies between such a `leave` and the jump that follows. */
bool x86_find_interpreter_exit(const struct blob *blob, uint64_t pc, struct interpreter_exit *exit);

/* The address just past the instructions with which a method's entry links the new frame, or 0. */
uint64_t x86_find_interpreter_link(const struct blob *blob, uint64_t start, uint64_t end);
