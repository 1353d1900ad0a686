/* What differs between architectures. */
#pragma once

#include "decode/instruction.h"
#include "xperf/unwind/rule.h"

#define REGISTER_BIT(number) (UINT64_C(1) << (number))

/* Code that is known by its bytes because it has no usable unwind data. */
struct landmark {
	const char *bytes; /* NULL ends a list */
	uint8_t size;
	uint8_t last_instruction; /* its offset in the bytes */
	uint8_t kind; /* RULE_SIGNAL or RULE_ROOT */
	int16_t context_offset; /* from the stack pointer to the interrupted registers */
};

struct unwind_arch {
	uint16_t elf_machine;
	uint8_t word_size;
	struct register_roles registers;
	uint64_t preserved; /* the registers that survive a call */
	const uint8_t *perf_numbers; /* each register's bit in sample_regs_user */
	const uint8_t *signal_slots; /* each register's word in a signal context */
	const struct landmark *landmarks;
	uint8_t call_sizes[8]; /* the likeliest first; 0 ends the list */
	uint8_t address_widths[5]; /* below which a signed return address may lie; 0 ends it */
	bool kernel_follows_records; /* the kernel's chain comes from {frame pointer, return} pairs
				      */
	bool record_ends_frame; /* the caller's stack pointer is just above that pair */
	instruction_decoder *decode;
	instruction_decoder *decode_thumb; /* if set, odd return addresses are for this one */
};
