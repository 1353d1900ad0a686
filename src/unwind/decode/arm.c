#include "arm.h"

enum {
	IP = 12,
	SP = 13,
	LR = 14,
	PC = 15,
};

#define BX_LR 0xe12fff1e

/* The addressing of a load or store. */
struct access {
	bool loads, adds_first, writes_back;
	unsigned base;
	int32_t offset;
};

/* As ARM encodes it, and Thumb-2 does for pairs and coprocessors. */
static struct access access_of(uint32_t word, uint32_t amount)
{
	return (struct access){
		.loads = bit_field(word, 20, 1),
		.adds_first = bit_field(word, 24, 1),
		.writes_back = bit_field(word, 21, 1) || !bit_field(word, 24, 1),
		.base = bit_field(word, 16, 4),
		.offset = bit_field(word, 23, 1) ? (int32_t)amount : -(int32_t)amount,
	};
}

static void write_back(struct instruction *out, struct access access)
{
	if (access.writes_back && access.base != PC)
		add_effect(out, EFFECT_SET, access.base, access.base, access.offset);
}

static void note_literal(struct instruction *out, uint64_t pc, int32_t offset, unsigned size)
{
	out->target = (pc & ~UINT64_C(3)) + offset;
	out->literal_size = size;
}

static void leave_stub(struct instruction *out)
{
	add_effect(out, EFFECT_SET, PC, LR, 0);
	out->flow = FLOW_STUB_EXIT;
}

static void load_pc(struct instruction *out, struct access access)
{
	if (access.base == LR && access.writes_back) { /* the PLT's head, which has pushed lr */
		add_effect(out, EFFECT_LOAD, PC, SP, 0);
		add_effect(out, EFFECT_SET, SP, SP, 4);
		out->flow = FLOW_STUB_EXIT;
	} else if (access.base == IP || access.base == PC) {
		leave_stub(out);
	} else {
		out->flow = FLOW_INDIRECT_JUMP;
	}
}

/* One word, or two if `second` is a register. */
static void transfer(struct instruction *out, uint64_t pc, struct access access, unsigned first,
		     int second)
{
	enum effect_kind kind = access.loads ? EFFECT_LOAD : EFFECT_STORE;
	int32_t offset = access.adds_first ? access.offset : 0;

	if (access.loads && first == PC && access.base != SP) {
		load_pc(out, access);
		return;
	}
	if (access.base == PC)
		note_literal(out, pc, offset, second < 0 ? 4 : 8);
	/* The base goes last, as loading it would spoil the other address. */
	if (first != access.base)
		add_effect(out, kind, first, access.base, offset);
	if (second >= 0)
		add_effect(out, kind, second, access.base, offset + 4);
	if (first == access.base)
		add_effect(out, kind, first, access.base, offset);
	write_back(out, access);
	if (access.loads && first == PC)
		out->flow = FLOW_RETURN;
}

/* ldm and stm, as ARM and Thumb-2 both encode them. */
static void transfer_many(struct instruction *out, uint32_t word)
{
	struct access access = access_of(word, 4 * __builtin_popcount(word & 0xffff));
	bool rises = bit_field(word, 23, 1);
	int32_t first = (rises ? 0 : access.offset) + (access.adds_first == rises ? 4 : 0);
	uint32_t base_bit = 1u << access.base;

	/* The base goes last, as loading it would spoil the other addresses. */
	for (unsigned step = 1; step <= 16; step++) {
		unsigned subject = (access.base + step) % 16;

		if (bit_field(word, subject, 1))
			add_effect(out, access.loads ? EFFECT_LOAD : EFFECT_STORE, subject,
				   access.base,
				   first + 4 * __builtin_popcount(word & ((1u << subject) - 1)));
	}
	access.writes_back = bit_field(word, 21, 1) && !(access.loads && word & base_bit);
	write_back(out, access);
	if (access.loads && bit_field(word, PC, 1))
		out->flow = FLOW_RETURN;
}

/* vldr, vstr, vpush and their kin, as ARM and Thumb-2 both encode them. */
static void transfer_floating(struct instruction *out, uint64_t pc, uint32_t word)
{
	struct access access = access_of(word, 4 * (word & 0xff));

	access.writes_back = bit_field(word, 21, 1);
	if (access.base == PC && access.adds_first)
		note_literal(out, pc, access.offset, bit_field(word, 8, 1) ? 8 : 4);
	write_back(out, access);
}

static void jump_to_register(struct instruction *out, unsigned target)
{
	if (target == IP) {
		leave_stub(out);
	} else if (target == LR) {
		add_effect(out, EFFECT_SET, PC, LR, 0);
		out->flow = FLOW_RETURN;
	} else {
		out->flow = FLOW_INDIRECT_JUMP;
	}
}

static void move(struct instruction *out, unsigned subject, unsigned source)
{
	if (subject == PC)
		jump_to_register(out, source);
	else
		add_effect(out, EFFECT_SET, subject, source, 0);
}

static void compute(struct instruction *out, unsigned subject)
{
	if (subject == PC)
		out->flow = FLOW_INDIRECT_JUMP;
	else
		add_spoil(out, subject);
}

static void add_constant(struct instruction *out, unsigned subject, unsigned base, uint32_t amount,
			 bool subtracts)
{
	if (subject == PC)
		out->flow = FLOW_INDIRECT_JUMP;
	else
		add_effect(out, EFFECT_SET, subject, base, (int32_t)(subtracts ? -amount : amount));
}

static uint32_t rotate_right(uint32_t value, unsigned count)
{
	return value >> count | value << (-count & 31);
}

static void decode_arm_arithmetic(uint32_t word, struct instruction *out)
{
	unsigned operation = bit_field(word, 21, 4), subject = bit_field(word, 12, 4);

	if (bit_field(word, 25, 1) && (operation == 2 || operation == 4))
		add_constant(out, subject, bit_field(word, 16, 4),
			     rotate_right(word & 0xff, 2 * bit_field(word, 8, 4)), operation == 2);
	else if ((word & 0x0fef0ff0) == 0x01a00000)
		move(out, subject, word & 15);
	else if (operation < 8 || operation > 11) /* the rest only compare */
		compute(out, subject);
}

static void decode_arm_conditional(uint64_t pc, uint32_t word, struct instruction *out)
{
	unsigned subject = bit_field(word, 12, 4);

	if ((word & 0x0e000000) == 0x0a000000) {
		set_flow(out, bit_field(word, 24, 1) ? FLOW_CALL : FLOW_JUMP,
			 pc + (int64_t)signed_field(word, 0, 24) * 4);
	} else if ((word & 0x0ffffff0) == 0x012fff10) {
		jump_to_register(out, word & 15);
	} else if ((word & 0x0ffffff0) == 0x012fff30) {
		out->flow = FLOW_INDIRECT_CALL;
	} else if ((word & 0x0e000000) == 0x08000000) {
		transfer_many(out, word);
	} else if ((word & 0x0e400000) == 0x04000000) { /* ldr, str */
		transfer(out, pc, access_of(word, word & 0xfff), subject, -1);
	} else if ((word & 0x0e50f010) == 0x0610f000) { /* ldr pc, [base, index] */
		out->flow = FLOW_INDIRECT_JUMP;
	} else if ((word & 0x0e5010d0) == 0x004000d0) { /* ldrd, strd */
		struct access access = access_of(word, bit_field(word, 8, 4) << 4 | (word & 15));

		access.loads = !bit_field(word, 5, 1);
		transfer(out, pc, access, subject, (int)subject + 1);
	} else if ((word & 0x0e000e00) == 0x0c000a00) {
		transfer_floating(out, pc, word);
	} else if ((word & 0x0c000000) == 0 && (word & 0x02000090) != 0x90) {
		decode_arm_arithmetic(word, out);
	}
}

void decode_arm(struct code *code, uint64_t offset, struct instruction *instruction)
{
	uint32_t word = code_u32(code, offset);
	uint64_t pc = offset + 8;

	instruction->size = 4;
	if (offset % 4 || !word || (word & 0xfff000f0) == 0xe7f000f0) { /* udf */
		instruction->flow = FLOW_STOP;
	} else if (word >> 25 == 0x7d) { /* blx */
		set_flow(instruction, FLOW_CALL,
			 pc + (int64_t)signed_field(word, 0, 24) * 4 + 2 * bit_field(word, 24, 1));
		instruction->switches_set = true;
	} else if (word >> 28 != 15) {
		instruction->condition = word >> 28;
		decode_arm_conditional(pc, word, instruction);
	}
}

/* add, cmp, mov, bx and blx on any of the sixteen registers. */
static void decode_thumb_high(uint64_t pc, uint32_t half, struct instruction *out)
{
	unsigned operation = bit_field(half, 8, 2), source = bit_field(half, 3, 4);
	unsigned subject = bit_field(half, 7, 1) << 3 | (half & 7);

	if (operation == 0) {
		compute(out, subject);
	} else if (operation == 2) {
		move(out, subject, source);
	} else if (operation == 3 && bit_field(half, 7, 1)) {
		out->flow = FLOW_INDIRECT_CALL;
	} else if (operation == 3 && source == PC) {
		set_flow(out, FLOW_JUMP, pc);
		out->switches_set = true;
	} else if (operation == 3) {
		jump_to_register(out, source);
	}
}

static void decode_thumb_16(uint64_t pc, uint32_t half, struct instruction *out)
{
	unsigned subject = bit_field(half, 8, 3), byte = half & 0xff;

	if (half >> 10 == 0x07) {
		add_constant(out, half & 7, bit_field(half, 3, 3), bit_field(half, 6, 3),
			     bit_field(half, 9, 1));
	} else if (half >> 12 == 0x3) {
		add_constant(out, subject, subject, byte, bit_field(half, 11, 1));
	} else if (half >> 10 == 0x11) {
		decode_thumb_high(pc, half, out);
	} else if (half >> 11 == 0x09) {
		note_literal(out, pc, (int32_t)byte * 4, 4);
		add_spoil(out, subject);
	} else if (half >> 12 == 0x9) {
		add_effect(out, bit_field(half, 11, 1) ? EFFECT_LOAD : EFFECT_STORE, subject, SP,
			   (int32_t)byte * 4);
	} else if (half >> 11 == 0x15) {
		add_constant(out, subject, SP, byte * 4, false);
	} else if (half >> 8 == 0xb0) {
		add_constant(out, SP, SP, (byte & 0x7f) * 4, byte >> 7);
	} else if (half >> 9 == 0x5a) { /* push */
		transfer_many(out, 0xe92d0000 | bit_field(half, 8, 1) << LR | byte);
	} else if (half >> 9 == 0x5e) { /* pop */
		transfer_many(out, 0xe8bd0000 | bit_field(half, 8, 1) << PC | byte);
	} else if ((half & 0xf500) == 0xb100) { /* cbz, cbnz */
		set_flow(out, FLOW_BRANCH,
			 pc + bit_field(half, 9, 1) * 64 + bit_field(half, 3, 5) * 2);
	} else if (half >> 8 == 0xbf && half & 15) {
		out->if_then = byte;
	} else if (!half || half >> 8 == 0xde || half >> 8 == 0xbe) { /* padding, udf, bkpt */
		out->flow = FLOW_STOP;
	} else if (half >> 12 == 0xd && half >> 8 != 0xdf) {
		set_flow(out, FLOW_BRANCH, pc + (int64_t)signed_field(half, 0, 8) * 2);
	} else if (half >> 11 == 0x1c) {
		set_flow(out, FLOW_JUMP, pc + (int64_t)signed_field(half, 0, 11) * 2);
	}
}

static void decode_thumb_branch(uint64_t pc, uint32_t word, struct instruction *out)
{
	uint32_t sign = bit_field(word, 26, 1), low = bit_field(word, 0, 11) << 1;
	uint32_t j1 = bit_field(word, 13, 1), j2 = bit_field(word, 11, 1);
	int32_t far = signed_field(sign << 24 | (j1 == sign) << 23 | (j2 == sign) << 22 |
					   bit_field(word, 16, 10) << 12 | low,
				   0, 25);
	int32_t near = signed_field(
		sign << 20 | j2 << 19 | j1 << 18 | bit_field(word, 16, 6) << 12 | low, 0, 21);

	if (bit_field(word, 12, 1)) {
		set_flow(out, bit_field(word, 14, 1) ? FLOW_CALL : FLOW_JUMP, pc + far);
	} else if (bit_field(word, 14, 1)) {
		set_flow(out, FLOW_CALL, (pc & ~UINT64_C(3)) + far);
		out->switches_set = true;
	} else if (bit_field(word, 23, 3) != 7) {
		set_flow(out, FLOW_BRANCH, pc + near);
	} else if (word >> 20 == 0xf7f) { /* udf */
		out->flow = FLOW_STOP;
	}
}

static void decode_thumb_arithmetic(uint32_t word, struct instruction *out)
{
	unsigned subject = bit_field(word, 8, 4), base = bit_field(word, 16, 4);
	uint32_t amount =
		bit_field(word, 26, 1) << 11 | bit_field(word, 12, 3) << 8 | (word & 0xff);
	uint32_t operation = word & 0xfbe00000;

	if (subject == PC) /* it only compares */
		return;
	if (operation == 0xf2000000 || operation == 0xf2a00000) /* addw, subw */
		add_constant(out, subject, base, amount, bit_field(word, 23, 1));
	else if ((operation == 0xf1000000 || operation == 0xf1a00000) &&
		 (amount < 0x100 || amount >= 0x400))
		add_constant(out, subject, base,
			     amount < 0x100 ? amount
					    : rotate_right(0x80 | (amount & 0x7f), amount >> 7),
			     bit_field(word, 23, 1));
	else if ((word & 0xffef70f0) == 0xea4f0000)
		move(out, subject, word & 15);
	else
		add_spoil(out, subject);
}

/* ldr.w and str.w */
static void decode_thumb_word(uint64_t pc, uint32_t word, struct instruction *out)
{
	struct access access = access_of(word, word & 0xfff);
	unsigned subject = bit_field(word, 12, 4);

	if (bit_field(word, 23, 1) || access.base == PC) {
		access.adds_first = true;
		access.writes_back = false;
	} else if (bit_field(word, 11, 1)) {
		access.adds_first = bit_field(word, 10, 1);
		access.writes_back = bit_field(word, 8, 1);
		access.offset = (int32_t)(word & 0xff) * (bit_field(word, 9, 1) ? 1 : -1);
	} else {
		if (access.loads)
			compute(out, subject);
		return;
	}
	transfer(out, pc, access, subject, -1);
}

static void decode_thumb_32(uint64_t pc, uint32_t word, struct instruction *out)
{
	if ((word & 0xf8008000) == 0xf0008000) {
		decode_thumb_branch(pc, word, out);
	} else if (word >> 27 == 0x1e || word >> 25 == 0x75) {
		decode_thumb_arithmetic(word, out);
	} else if ((word & 0xfe400000) == 0xe8000000) {
		transfer_many(out, word);
	} else if ((word & 0xffffffe0) == 0xe8dff000) { /* tbb, tbh */
		out->flow = FLOW_TABLE;
		out->entry_size = 1 + bit_field(word, 4, 1);
	} else if ((word & 0xfe400000) == 0xe8400000 && word & 0x01200000) { /* ldrd, strd */
		transfer(out, pc, access_of(word, 4 * (word & 0xff)), bit_field(word, 12, 4),
			 (int)bit_field(word, 8, 4));
	} else if ((word & 0xff600000) == 0xf8400000) {
		decode_thumb_word(pc, word, out);
	} else if ((word & 0xfe000e00) == 0xec000a00) {
		transfer_floating(out, pc, word);
	}
}

void decode_thumb(struct code *code, uint64_t offset, struct instruction *instruction)
{
	struct cursor bytes = code_at(code, offset);
	uint32_t first = cursor_u16(&bytes);

	instruction->size = first < 0xe800 ? 2 : 4;
	if (instruction->size == 2)
		decode_thumb_16(offset + 4, first, instruction);
	else
		decode_thumb_32(offset + 4, first << 16 | cursor_u16(&bytes), instruction);
	if (bytes.failed || offset % 2)
		instruction->flow = FLOW_STOP;
}

/* Above zero for what is common in ARM code and rare as two Thumb halfwords, below for the reverse.
 */
static int arm_likeness(uint32_t word)
{
	unsigned top = word >> 24;

	if (top >= 0xe0 && top <= 0xe5)
		return 3;
	if (top >= 0xe6 || (top & 0x0e) == 0x0a)
		return 0;
	return -2;
}

/* Whether it is ARM's last instruction in a function or a stub. */
static bool ends_arm_function(uint32_t word)
{
	return word == BX_LR || word == 0xe49df004 || (word & 0xffddf000) == 0xe59cf000;
}

bool code_looks_like_thumb(struct code *code, uint64_t offset)
{
	int score = 0;

	if (offset % 4)
		return true;
	for (int i = 0; i < 12; i++) {
		uint32_t word = code_u32(code, offset + 4 * i);

		/* Nearer words count for more: the function may end, and the next be different. */
		score += arm_likeness(word) * (12 - i) * (12 - i);
		if (ends_arm_function(word))
			return score < 0;
	}
	for (int i = 1; i <= 4; i++)
		score += arm_likeness(code_u32(code, offset - 4 * i)) * (10 - i) * (10 - i);
	return score <= 0;
}
