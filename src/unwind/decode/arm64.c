#include "arm64.h"

enum {
	LR = 30,
	SP = 31, /* in most places the same number means zero instead */
	PC = 32,
};

#define PLT_HEAD_PUSH 0xa9bf7bf0 /* stp x16, x30, [sp, #-16]! */

static void transfer(struct instruction *out, bool loads, unsigned subject, unsigned base,
		     int32_t offset)
{
	if (subject != SP)
		add_effect(out, loads ? EFFECT_LOAD : EFFECT_STORE, subject, base, offset);
}

static void decode_pair(uint32_t word, struct instruction *out)
{
	unsigned base = bit_field(word, 5, 5), indexing = bit_field(word, 23, 2),
		 width = word >> 30;
	bool is_vector = bit_field(word, 26, 1), loads = bit_field(word, 22, 1);
	int32_t offset = signed_field(word, 15, 7) * (4 << (is_vector ? width : width / 2));
	int32_t first = indexing == 1 ? 0 : offset;

	if (!is_vector && width == 2) {
		unsigned low = bit_field(word, 0, 5);

		/* The base goes last, as loading it would spoil the other address. */
		if (low != base)
			transfer(out, loads, low, base, first);
		transfer(out, loads, bit_field(word, 10, 5), base, first + 8);
		if (low == base)
			transfer(out, loads, low, base, first);
	}
	if (indexing & 1)
		add_effect(out, EFFECT_SET, base, base, offset);
}

/* A load or store that also moves its base. */
static void decode_indexed(uint32_t word, struct instruction *out)
{
	unsigned base = bit_field(word, 5, 5);
	int32_t offset = signed_field(word, 12, 9);

	if ((word & 0xff800000) == 0xf8000000)
		transfer(out, bit_field(word, 22, 1), bit_field(word, 0, 5), base,
			 bit_field(word, 11, 1) ? offset : 0);
	add_effect(out, EFFECT_SET, base, base, offset);
}

static void decode_data(uint32_t word, struct instruction *out)
{
	unsigned subject = bit_field(word, 0, 5), base = bit_field(word, 5, 5);

	if ((word & 0xbf800000) == 0x91000000) { /* add or sub, immediate */
		int32_t amount = (int32_t)(bit_field(word, 10, 12) << 12 * bit_field(word, 22, 1));

		add_effect(out, EFFECT_SET, subject, base,
			   bit_field(word, 30, 1) ? -amount : amount);
	} else if ((word & 0x3a000000) == 0x28000000) {
		decode_pair(word, out);
	} else if ((word & 0x3b200400) == 0x38000400) {
		decode_indexed(word, out);
	} else if ((word & 0xff800000) == 0xf9000000) { /* ldr or str */
		transfer(out, bit_field(word, 22, 1), subject, base,
			 (int32_t)bit_field(word, 10, 12) * 8);
	} else if ((word & 0xffe0ffe0) == 0xaa0003e0 && subject != SP &&
		   bit_field(word, 16, 5) != SP) { /* mov */
		add_effect(out, EFFECT_SET, subject, bit_field(word, 16, 5), 0);
	} else if ((word & 0x3fe00000) == 0x0b200000 || /* add or sub, extended register */
		   (word & 0x7f800000) == 0x12000000 || /* and, immediate */
		   (word & 0xffa0f800) == 0x04205000 || /* addvl or addpl */
		   (subject != SP &&
		    ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000) &&
		    (word & 0x1fe00000) != 0x1a400000)) { /* other arithmetic, but not ccmp */
		add_spoil(out, subject);
	}
}

static void decode_register_jump(struct code *code, uint64_t offset, uint32_t word,
				 struct instruction *out)
{
	unsigned operation = bit_field(word, 21, 3), target = bit_field(word, 5, 5);

	if (operation == 1) {
		out->flow = FLOW_INDIRECT_CALL;
	} else if (operation == 2) {
		add_effect(out, EFFECT_SET, PC, target == SP ? LR : target, 0);
		out->flow = FLOW_RETURN;
	} else if (target == 16 || target == 17) { /* kept for linkers and tail calls */
		if (code_u32(code, offset - 16) == PLT_HEAD_PUSH)
			add_effect(out, EFFECT_SET, SP, SP, 16);
		add_effect(out, EFFECT_SET, PC, LR, 0);
		out->flow = FLOW_STUB_EXIT;
	} else {
		out->flow = FLOW_INDIRECT_JUMP;
	}
}

/* The size of a large frame is put in a scratch register shortly before. */
static void decode_large_frame(struct code *code, uint64_t offset, uint32_t word,
			       struct instruction *out)
{
	unsigned scratch = bit_field(word, 16, 5);

	for (unsigned back = 1; back <= 12 && (scratch == 12 || scratch == 16); back++) {
		uint32_t earlier = code_u32(code, offset - 4 * back);
		int32_t size = (int32_t)bit_field(earlier, 5, 16);

		if ((earlier & 0xffe0001f) == (0xd2800000 | scratch)) { /* mov, immediate */
			add_effect(out, EFFECT_SET, SP, SP, bit_field(word, 30, 1) ? -size : size);
			return;
		}
		if ((earlier & 0xff80001f) == (0xf2800000 | scratch)) /* movk */
			break;
	}
	add_spoil(out, SP);
}

void decode_arm64(struct code *code, uint64_t offset, struct instruction *instruction)
{
	uint32_t word = code_u32(code, offset);

	instruction->size = 4;
	if (offset % 4 || word >> 16 == 0 || (word & 0xffe00000) == 0xd4200000) /* udf, brk */
		instruction->flow = FLOW_STOP;
	else if ((word & 0x7c000000) == 0x14000000) /* b, bl */
		set_flow(instruction, word >> 31 ? FLOW_CALL : FLOW_JUMP,
			 offset + (int64_t)signed_field(word, 0, 26) * 4);
	else if (word >> 24 == 0x54 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz */
		set_flow(instruction, FLOW_BRANCH, offset + (int64_t)signed_field(word, 5, 19) * 4);
	else if ((word & 0x7e000000) == 0x36000000) /* tbz */
		set_flow(instruction, FLOW_BRANCH, offset + (int64_t)signed_field(word, 5, 14) * 4);
	else if ((word & 0xfe9f0000) == 0xd61f0000)
		decode_register_jump(code, offset, word, instruction);
	else if ((word & 0xbfe0ffff) == 0x8b2063ff) /* add or sub a register to sp */
		decode_large_frame(code, offset, word, instruction);
	else
		decode_data(word, instruction);
}
