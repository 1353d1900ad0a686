/* A machine instruction, reduced to where it leads and what it does to the stack frame.
 * Arithmetic that has no bearing on frames is left out, except that it may never hide a change to
 * the stack pointer. */
#pragma once

#include "code.h"

enum flow {
	FLOW_NEXT,
	FLOW_JUMP,
	FLOW_BRANCH, /* to the target or on */
	FLOW_TABLE, /* Thumb: by the table that follows, of `entry_size` bytes an entry */
	FLOW_CALL,
	FLOW_INDIRECT_CALL,
	FLOW_INDIRECT_JUMP, /* a switch or a tail call */
	/* The effects leave the return address in the program counter, and the stack pointer as it
	 * was before the call. So they leave out the arguments that x86's `ret N` pops. */
	FLOW_RETURN,
	FLOW_STUB_EXIT, /* a linker's jump to another function; the effects are those of its return
			 */
	FLOW_STOP, /* traps, or is no instruction */
};

enum effect_kind {
	EFFECT_SET, /* subject = base + offset */
	EFFECT_LOAD, /* subject = the word at base + offset */
	EFFECT_STORE, /* the word at base + offset = subject */
	EFFECT_SPOIL, /* subject = something unknown */
};

struct effect {
	uint8_t kind;
	uint8_t subject;
	uint8_t base;
	int32_t offset;
};

/* ARM's conditions come in opposite pairs that differ in bit 0. */
#define CONDITION_ALWAYS 14

struct instruction {
	uint8_t size;
	uint8_t flow;
	uint8_t condition;
	uint8_t if_then; /* Thumb: the IT state that it sets up */
	uint8_t entry_size;
	uint8_t literal_size; /* it reads that much data from among the code, at `target` */
	bool switches_set; /* the target is ARM if this is Thumb, and the reverse */
	uint8_t effect_count;
	uint64_t target; /* a file offset */
	struct effect effects[17]; /* each sees the results of those before it */
};

/* `instruction` starts out as an unconditional FLOW_NEXT with no effects. */
typedef void instruction_decoder(struct code *code, uint64_t offset,
				 struct instruction *instruction);

static inline void add_effect(struct instruction *instruction, enum effect_kind kind,
			      unsigned subject, unsigned base, int32_t offset)
{
	instruction->effects[instruction->effect_count++] =
		(struct effect){ kind, subject, base, offset };
}

static inline void add_spoil(struct instruction *instruction, unsigned subject)
{
	add_effect(instruction, EFFECT_SPOIL, subject, 0, 0);
}

static inline void set_flow(struct instruction *instruction, enum flow flow, uint64_t target)
{
	instruction->flow = flow;
	instruction->target = target;
}

static inline uint32_t bit_field(uint32_t word, unsigned low, unsigned width)
{
	return (word >> low) & ((1u << width) - 1);
}

static inline int32_t signed_field(uint32_t word, unsigned low, unsigned width)
{
	return (int32_t)(word << (32 - low - width)) >> (32 - width);
}
