/* The unwinding instructions of the Exception Handling ABI for the ARM Architecture. */
#include "xperf/unwind/rule.h"

enum {
	SP = 13,
	LR = 14,
	PC = 15,
	FINISH = 0xb0,
	FRAME_SIZE_LIMIT = 1 << 30,
};

struct machine {
	unsigned base; /* the virtual stack pointer is this register plus `offset` */
	int64_t offset;
	uint32_t popped;
	struct unwind_value slots[16];
};

static bool pop(struct machine *machine, uint32_t registers)
{
	for (unsigned i = 0; i <= PC; i++) {
		if (registers & 1u << i) {
			machine->slots[i] = unwind_slot(machine->base, (int32_t)machine->offset);
			machine->offset += 4;
		}
	}
	machine->popped |= registers;
	return registers != 0;
}

/* Opcodes from 0xb0 up, most of which step over registers of no interest. */
static bool run_extended(struct machine *machine, unsigned opcode, struct cursor *rest)
{
	if (opcode == 0xb1) {
		unsigned registers = cursor_u8(rest);

		return registers < 16 && pop(machine, registers);
	}
	if (opcode == 0xb2) {
		uint64_t words = cursor_uleb(rest);

		machine->offset += 0x204 + 4 * (int64_t)MIN(words, (uint64_t)FRAME_SIZE_LIMIT);
	} else if (opcode == 0xb3 || opcode == 0xc6 || opcode == 0xc8 || opcode == 0xc9) {
		machine->offset += 8 * ((cursor_u8(rest) & 15) + 1) + (opcode == 0xb3 ? 4 : 0);
	} else if (opcode == 0xc7) {
		machine->offset += 4 * __builtin_popcount(cursor_u8(rest) & 15);
	} else if (opcode >> 3 == 0x17 || opcode >> 3 == 0x18 || opcode >> 3 == 0x1a) {
		machine->offset += 8 * ((opcode & 7) + 1) + (opcode >> 3 == 0x17 ? 4 : 0);
	} else {
		return false;
	}
	return true;
}

static bool run(struct machine *machine, unsigned opcode, struct cursor *rest)
{
	if (opcode < 0x80) {
		machine->offset += (int64_t)((opcode & 0x3f) + 1) * (opcode & 0x40 ? -4 : 4);
		return true;
	}
	if (opcode < 0x90)
		return pop(machine, ((opcode & 15) << 8 | cursor_u8(rest)) << 4);
	if (opcode < 0xa0) {
		machine->base = opcode & 15;
		machine->offset = 0;
		return machine->base != SP && machine->base != PC &&
		       !(machine->popped & 1u << machine->base);
	}
	if (opcode < 0xb0)
		return pop(machine, ((2u << (opcode & 7)) - 1) << 4 | (opcode & 8 ? 1u << LR : 0));
	return run_extended(machine, opcode, rest);
}

bool unwind_rule_from_ehabi(struct cursor instructions, struct unwind_rule *rule)
{
	struct machine machine = { .base = SP };

	while (instructions.left) {
		unsigned opcode = cursor_u8(&instructions);

		if (opcode == FINISH)
			break;
		if (!run(&machine, opcode, &instructions) || instructions.failed ||
		    machine.offset > FRAME_SIZE_LIMIT || machine.offset < -FRAME_SIZE_LIMIT)
			return false;
	}
	unsigned link = machine.popped & 1u << PC ? PC : LR;

	rule->kind = RULE_CALL;
	rule->cfa =
		(struct unwind_value){ .base = machine.base, .offset = (int32_t)machine.offset };
	rule->return_address = machine.popped & 1u << link ? machine.slots[link]
							   : (struct unwind_value){ .base = LR };
	for (unsigned i = 0; i < LR; i++)
		if (machine.popped & 1u << i)
			unwind_rule_save(rule, i, machine.slots[i]);
	return true;
}
