#include "x86.h"

/* What follows each opcode, sixteen to a line:
 *   .  nothing             m  a ModRM operand          x  invalid, or the end of the road
 *   b  1 byte              B  ModRM and 1 byte         p  it is a prefix
 *   w  2 bytes             Z  ModRM and 2 or 4 bytes   a  an address
 *   e  3 bytes             t  ModRM; for TEST, 1 byte  v  2, 4 or 8 bytes
 *   z  2 or 4 bytes        T  the same with 2 or 4 */
static const char one_byte_forms[] = "mmmmbz..mmmmbz.x"
				     "mmmmbz..mmmmbz.."
				     "mmmmbzp.mmmmbzp."
				     "mmmmbzp.mmmmbzp."
				     "................"
				     "................"
				     "xxmmppppzZbB...."
				     "bbbbbbbbbbbbbbbb"
				     "BZBBmmmmmmmmmmmm"
				     "..........x....."
				     "aaaa....bz......"
				     "bbbbbbbbvvvvvvvv"
				     "BBw.mmBZe.xxxb.x"
				     "mmmmbbx.mmmmmmmm"
				     "bbbbbbbbzzxb...."
				     "pxppx.tT......mm";

static const char two_byte_forms[] = "mmmmx.xxxxxxxm.B"
				     "mmmmmmmmmmmmmmmm"
				     "xxxxxxxxmmmmmmmm"
				     "x.x..xxxmxBxxxxx"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "BBBBmmm.mmxxmmmm"
				     "zzzzzzzzzzzzzzzz"
				     "mmmmmmmmmmmmmmmm"
				     "...mBmxx..xmBmmm"
				     "mmmmmmmmmxBmmmmm"
				     "mmBmBBBm........"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmm"
				     "mmmmmmmmmmmmmmmx";

enum {
	/* As instructions number them. */
	EBX = 3,
	ESP = 4,
	EBP = 5,
	EIP = 16,
	NO_BASE = 17, /* an absolute or relative address */
	COMPUTED = 18, /* any other address that is not a register plus a constant */

	TWO_BYTE = 0x100, /* added to opcodes that follow 0x0f */
	VECTOR_OPCODE = 0x200, /* stands for all that touch no frame */
	LONGEST = 15,
};

struct x86 {
	struct instruction *out;
	const uint8_t *dwarf_numbers;
	int32_t word_size;
	uint8_t rex;
	bool short_operand, short_address;
	bool has_segment; /* %fs or %gs, whose base is added to the address */
	unsigned opcode;
	unsigned reg;
	bool in_register; /* the ModRM operand is `base` itself, not memory */
	unsigned base;
	int32_t displacement;
	int32_t immediate;
};

static int32_t read_signed(struct cursor *bytes, unsigned size)
{
	if (size == 1)
		return (int8_t)cursor_u8(bytes);
	if (size == 2)
		return (int16_t)cursor_u16(bytes);
	if (size == 4)
		return (int32_t)cursor_u32(bytes);
	cursor_bytes(bytes, size);
	return 0;
}

static void read_modrm(struct x86 *x86, struct cursor *bytes)
{
	unsigned modrm = cursor_u8(bytes), mode = modrm >> 6, base = modrm & 7;
	bool is_computed = mode != 3 && (x86->has_segment || x86->short_address);

	x86->reg = bit_field(modrm, 3, 3) | (x86->rex & 4) << 1;
	x86->in_register = mode == 3;
	if (mode != 3 && base == ESP) {
		unsigned sib = cursor_u8(bytes);

		is_computed |= bit_field(sib, 3, 3) != ESP || x86->rex & 2;
		base = sib & 7;
	}
	bool has_base = mode || base != EBP;

	x86->base = is_computed ? COMPUTED : has_base ? base | (x86->rex & 1) << 3 : NO_BASE;
	x86->displacement = read_signed(bytes, mode == 1 ? 1 : mode == 2 || !has_base ? 4 : 0);
}

/* VEX and EVEX, whose first bytes mean something else in 32-bit code unless 11 follows. */
static bool read_vector_opcode(struct x86 *x86, struct cursor *bytes, char *form)
{
	struct cursor ahead = *bytes;
	unsigned first = cursor_u8(&ahead), escape = x86->opcode;

	if ((escape != 0xc4 && escape != 0xc5 && escape != 0x62) ||
	    (x86->word_size == 4 && first < 0xc0))
		return false;
	unsigned map = escape == 0xc5 ? 1 : first & 7;

	cursor_bytes(bytes, escape == 0xc5 ? 1 : escape == 0xc4 ? 2 : 3);
	unsigned opcode = cursor_u8(bytes);

	if (map == 1 && opcode == 0x77)
		*form = '.';
	else
		*form = map == 3 || (map == 1 && two_byte_forms[opcode] == 'B') ? 'B' : 'm';
	x86->opcode = VECTOR_OPCODE;
	return true;
}

static char read_opcode(struct x86 *x86, struct cursor *bytes)
{
	char form;

	for (;;) {
		x86->opcode = cursor_u8(bytes);
		form = one_byte_forms[x86->opcode];
		if (x86->word_size == 8 && (x86->opcode & 0xf0) == 0x40)
			x86->rex = x86->opcode;
		else if (form != 'p')
			break;
		x86->short_operand |= x86->opcode == 0x66;
		x86->short_address |= x86->opcode == 0x67;
		x86->has_segment |= x86->opcode == 0x64 || x86->opcode == 0x65;
	}
	if (read_vector_opcode(x86, bytes, &form) || x86->opcode != 0x0f)
		return form;
	unsigned second = cursor_u8(bytes);

	if (second == 0x38 || second == 0x3a)
		cursor_u8(bytes);
	x86->opcode = TWO_BYTE + second;
	return two_byte_forms[second];
}

static unsigned immediate_size(const struct x86 *x86, char form)
{
	unsigned operand = x86->short_operand && !(x86->rex & 8) ? 2 : 4;
	bool is_test = (x86->reg & 7) < 2;

	switch (form) {
	case 'b':
	case 'B':
		return 1;
	case 'w':
		return 2;
	case 'e':
		return 3;
	case 'z':
	case 'Z':
		return operand;
	case 'v':
		return x86->rex & 8 ? 8 : operand;
	case 'a':
		return x86->word_size >> x86->short_address;
	case 't':
		return is_test;
	case 'T':
		return is_test ? operand : 0;
	default:
		return 0;
	}
}

static void effect(const struct x86 *x86, enum effect_kind kind, unsigned subject, unsigned base,
		   int32_t offset)
{
	if (base <= EIP)
		add_effect(x86->out, kind, x86->dwarf_numbers[subject], x86->dwarf_numbers[base],
			   offset);
	else if (kind != EFFECT_STORE)
		add_spoil(x86->out, x86->dwarf_numbers[subject]);
}

static void spoil(const struct x86 *x86, unsigned subject)
{
	add_spoil(x86->out, x86->dwarf_numbers[subject]);
}

static void move_sp(const struct x86 *x86, int words)
{
	effect(x86, EFFECT_SET, ESP, ESP, words * x86->word_size);
}

static void pop(const struct x86 *x86, unsigned subject)
{
	effect(x86, EFFECT_LOAD, subject, ESP, 0);
	if (subject != ESP)
		move_sp(x86, 1);
}

/* Moves and arithmetic with a ModRM operand. */
static void describe_data(const struct x86 *x86)
{
	bool whole = x86->word_size == 8 ? x86->rex & 8 : !x86->short_operand;
	unsigned opcode = x86->opcode, operation = x86->reg & 7;
	bool is_arithmetic = opcode < 0x38, has_immediate = opcode == 0x81 || opcode == 0x83;

	if (opcode == 0x8d && whole) {
		effect(x86, EFFECT_SET, x86->reg, x86->base, x86->displacement);
	} else if (opcode == 0x8b && whole) {
		effect(x86, x86->in_register ? EFFECT_SET : EFFECT_LOAD, x86->reg, x86->base,
		       x86->displacement);
	} else if (opcode == 0x89 && whole && x86->in_register) {
		effect(x86, EFFECT_SET, x86->base, x86->reg, 0);
	} else if (opcode == 0x89 && whole) {
		effect(x86, EFFECT_STORE, x86->reg, x86->base, x86->displacement);
	} else if (opcode == 0x8b || opcode == 0x8d || (is_arithmetic && (opcode & 7) == 3) ||
		   (opcode & ~0xfu) == TWO_BYTE + 0x40) {
		spoil(x86, x86->reg);
	} else if (opcode == 0x87) {
		spoil(x86, x86->reg);
		if (x86->in_register)
			spoil(x86, x86->base);
	} else if (!x86->in_register) {
		return;
	} else if (has_immediate && whole && (operation == 0 || operation == 5)) {
		effect(x86, EFFECT_SET, x86->base, x86->base,
		       (int32_t)(operation ? -(uint32_t)x86->immediate : (uint32_t)x86->immediate));
	} else if ((has_immediate && operation != 7) || opcode == 0x89 ||
		   (is_arithmetic && (opcode & 7) == 1)) {
		spoil(x86, x86->base);
	}
}

/* Whether it writes the stack pointer in a way that describe_data() does not know. GCC aligns a
 * frame to 256 bytes by clearing the lowest byte, which only a REX prefix can name. */
static bool alters_sp_oddly(const struct x86 *x86, unsigned named)
{
	unsigned opcode = x86->opcode, operation = x86->reg & 7;
	bool is_operand = x86->in_register && x86->base == ESP;
	bool is_arithmetic = opcode < 0x38;

	if ((opcode & ~0xfu) == 0x40 || opcode == 0x94 || opcode == 0xbc)
		return named == ESP; /* inc, dec, xchg, or mov of a constant */
	if (opcode == 0xc1 || opcode == 0xd1 || opcode == 0xd3 || opcode == 0xc7)
		return is_operand; /* shifts, or mov of a constant */
	if (!x86->rex)
		return false;
	if (opcode == 0xb4)
		return named == ESP;
	if (opcode == 0x8a || (is_arithmetic && (opcode & 7) == 2))
		return x86->reg == ESP;
	return is_operand &&
	       (opcode == 0x88 || opcode == 0xc6 || (is_arithmetic && !(opcode & 7)) ||
		(opcode == 0x80 && operation != 7));
}

static void describe_indirect_jump(const struct x86 *x86, struct code *code, uint64_t offset)
{
	bool through_got = !x86->in_register && x86->out->size >= 6 &&
			   (x86->base == NO_BASE || (x86->word_size == 4 && x86->base == EBX));

	if (!through_got) {
		x86->out->flow = FLOW_INDIRECT_JUMP;
		return;
	}
	/* The head of a lazy PLT, which leaves two words for the dynamic loader. */
	if (offset % 16 == 6 && (code_matches(code, offset - 6, "\xff\x35", 2) ||
				 code_matches(code, offset - 6, "\xff\xb3", 2)))
		move_sp(x86, 2);
	pop(x86, EIP);
	x86->out->flow = FLOW_STUB_EXIT;
}

static void describe(const struct x86 *x86, struct code *code, uint64_t offset)
{
	struct instruction *out = x86->out;
	uint64_t target = offset + out->size + x86->immediate;
	unsigned opcode = x86->opcode, named = (opcode & 7) | (x86->rex & 1) << 3;
	unsigned operation = opcode == 0xff ? x86->reg & 7 : 0;

	if ((opcode & ~7u) == 0x50) {
		effect(x86, EFFECT_STORE, named, ESP, -x86->word_size);
		move_sp(x86, -1);
	} else if ((opcode & ~7u) == 0x58) {
		pop(x86, named);
	} else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c || operation == 6 ||
		   (opcode == 0xe8 && !x86->immediate)) {
		effect(x86, EFFECT_STORE, EIP, ESP, -x86->word_size);
		move_sp(x86, -1);
	} else if (opcode == 0x8f || opcode == 0x9d) {
		move_sp(x86, 1);
	} else if (opcode == 0xc9) {
		effect(x86, EFFECT_SET, ESP, EBP, 0);
		pop(x86, EBP);
	} else if (opcode == 0xc8) {
		spoil(x86, ESP);
		spoil(x86, EBP);
	} else if (opcode == 0xc2 || opcode == 0xc3) {
		pop(x86, EIP);
		out->flow = FLOW_RETURN;
	} else if (opcode == 0xe8) {
		set_flow(out, FLOW_CALL, target);
	} else if (opcode == 0xe9 || opcode == 0xeb) {
		set_flow(out, FLOW_JUMP, target);
	} else if ((opcode & ~0xfu) == 0x70 || (opcode & ~0xfu) == TWO_BYTE + 0x80 ||
		   (opcode & ~3u) == 0xe0 || (opcode == 0xc7 && x86->reg == 7) /* xbegin */) {
		set_flow(out, FLOW_BRANCH, target);
	} else if (operation == 2) {
		out->flow = FLOW_INDIRECT_CALL;
	} else if (operation == 4) {
		describe_indirect_jump(x86, code, offset);
	} else if (alters_sp_oddly(x86, named)) {
		spoil(x86, ESP);
	} else {
		describe_data(x86);
	}
}

static void decode(struct x86 *x86, struct code *code, uint64_t offset)
{
	struct cursor rest = code_at(code, offset);
	struct cursor bytes = cursor_part(&rest, MIN(rest.left, (size_t)LONGEST));
	size_t available = bytes.left;
	char form = read_opcode(x86, &bytes);

	if (strchr("mBZtT", form))
		read_modrm(x86, &bytes);
	x86->immediate = read_signed(&bytes, immediate_size(x86, form));
	x86->out->size = available - bytes.left;
	if (form == 'x' || bytes.failed)
		x86->out->flow = FLOW_STOP;
	else
		describe(x86, code, offset);
}

void decode_x86_64(struct code *code, uint64_t offset, struct instruction *instruction)
{
	static const uint8_t numbers[] = {
		0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15, 16
	};

	decode(&(struct x86){ .out = instruction, .dwarf_numbers = numbers, .word_size = 8 }, code,
	       offset);
}

void decode_i386(struct code *code, uint64_t offset, struct instruction *instruction)
{
	static const uint8_t numbers[] = { 0, 1, 2, 3, 4, 5, 6, 7, [EIP] = 8 };

	decode(&(struct x86){ .out = instruction, .dwarf_numbers = numbers, .word_size = 4 }, code,
	       offset);
}
