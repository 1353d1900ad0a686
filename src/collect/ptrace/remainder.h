/* What a system call was asked to move and has not moved yet, and the arguments with which the same
 * call moves that. It is never another call, which the program's seccomp filter might forbid. */
#pragma once

#include "registers.h"
#include "xperf/base/vector.h"

/* How a call is told what to move. */
enum layout {
	LAYOUT_NONE, /* a short count is normal for it */
	LAYOUT_BUFFER,
	LAYOUT_IOVECS,
	LAYOUT_MESSAGE,
	LAYOUT_MESSAGES, /* it counts messages, not bytes */
	LAYOUT_COPY, /* between two files, whose offsets the kernel advances */
};

struct call_shape {
	enum layout layout;
	bool reads;
	bool has_offset;
	uint8_t data_at, size_at; /* positions among the arguments */
	uint8_t flags_at; /* of the MSG_ flags; 0 if it has none */
};

struct piece {
	uint64_t address;
	uint64_t size;
};

struct remainder {
	pid_t tid;
	unsigned word_size;
	enum call call; /* for socketcall(), the one that it stands for */
	uint64_t socketcall_number; /* or 0 */
	struct call_shape shape;
	uint64_t arguments[CALL_ARGUMENTS];
	uint64_t iovecs; /* the address of the program's list */
	VECTOR(struct piece) pieces;
	size_t next;
	uint64_t done;
	uint64_t asked; /* of the latest call */
};

/* Takes the arguments as they were in the registers. It is empty if a short count is normal. */
struct remainder remainder_of_call(pid_t tid, const struct registers *registers,
				   const uint64_t arguments[CALL_ARGUMENTS]);
void remainder_clear(struct remainder *rest);

void remainder_advance(struct remainder *rest, uint64_t count);
bool remainder_is_empty(const struct remainder *rest);
/* Gives the arguments of the next call. What they point to is put below the stack pointer, where a
 * signal's frame would go. False if that fails. */
bool remainder_next_call(struct remainder *rest, uint64_t sp, uint64_t arguments[CALL_ARGUMENTS]);
