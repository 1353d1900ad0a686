#include "x86.h"

#include "xperf/unwind/decode/x86_size.h"

enum {
	MOST_STEPS = 48, /* in search of a prologue or an epilogue */
	LARGEST_LOOP = 4096,
	LARGEST_ROUTINE = 32768,
	LONGEST_EXIT = 48,
	OPCODE_POP_RBP = 0x5d,
	OPCODE_LEAVE = 0xc9,
	OPCODE_CALL = 0xe8
};

enum operation {
	OP_OTHER,
	OP_INVALID,
	OP_MOVE_SP, /* by `amount`: a push, a pop, an add or a sub */
	OP_SET_SP,
	OP_PUSH_RBP,
	OP_POP_RBP,
	OP_STORE_RBP, /* at rsp + `amount` */
	OP_LINK, /* mov rbp, rsp */
	OP_LEAVE,
	OP_CALL,
	OP_BRANCH,
	OP_JUMP,
	OP_INDIRECT_JUMP,
	OP_RETURN,
};

struct decoded {
	enum operation operation;
	int64_t amount; /* of a branch or a jump: from its end to its target */
	uint64_t end;
};

static int64_t immediate(struct cursor *bytes, bool is_short)
{
	return is_short ? (int8_t)cursor_u8(bytes) : (int32_t)cursor_u32(bytes);
}

/* Of the instructions with a ModRM byte, those that name rsp or rbp. */
static struct decoded decode_operands(uint8_t rex, uint8_t opcode, struct cursor bytes)
{
	uint8_t modrm = cursor_u8(&bytes);
	unsigned extension = modrm >> 3 & 7;
	bool rm_is_sp = (modrm & 0xc7) == 0xc4 && !(rex & 1);
	bool reg_is_sp = extension == 4 && !(rex & 4);

	if (opcode == 0x8f || (opcode == 0xff && extension == 6))
		return (struct decoded){ .operation = OP_MOVE_SP,
					 .amount = opcode == 0x8f ? VM_WORD : -VM_WORD };
	if (opcode == 0xff && (extension == 2 || extension == 4))
		return (struct decoded){ .operation = extension == 2 ? OP_CALL : OP_INDIRECT_JUMP };
	if ((opcode == 0x81 || opcode == 0x83) && rm_is_sp && extension != 7) {
		int64_t amount = immediate(&bytes, opcode == 0x83);

		return (struct decoded){ .operation = extension % 5 ? OP_SET_SP : OP_MOVE_SP,
					 .amount = extension ? -amount : amount };
	}
	if (rex == 0x48 && opcode == 0x8b && modrm == 0xec)
		return (struct decoded){ .operation = OP_LINK };
	if (rex == 0x48 && opcode == 0x89 && (modrm == 0x6c || modrm == 0xac) &&
	    cursor_u8(&bytes) == 0x24)
		return (struct decoded){ .operation = OP_STORE_RBP,
					 .amount = immediate(&bytes, modrm == 0x6c) };
	if (reg_is_sp && (opcode == 0x8b || opcode == 0x8d || opcode == 0x03 || opcode == 0x2b))
		return (struct decoded){ .operation = OP_SET_SP };
	return (struct decoded){ .operation = OP_OTHER };
}

static struct decoded decode_opcode(uint8_t rex, uint8_t opcode, struct cursor bytes)
{
	struct decoded decoded = { .operation = OP_OTHER };

	if ((opcode == 0x55 || opcode == OPCODE_POP_RBP) && !(rex & 1))
		decoded.operation = opcode == 0x55 ? OP_PUSH_RBP : OP_POP_RBP;
	else if ((opcode & 0xf8) == 0x50 || opcode == 0x9c || opcode == 0x68 || opcode == 0x6a)
		decoded = (struct decoded){ .operation = OP_MOVE_SP, .amount = -VM_WORD };
	else if ((opcode & 0xf8) == 0x58 || opcode == 0x9d)
		decoded = (struct decoded){ .operation = OP_MOVE_SP, .amount = VM_WORD };
	else if ((opcode & 0xf0) == 0x70 || (opcode == 0x0f && (cursor_u8(&bytes) & 0xf0) == 0x80))
		decoded = (struct decoded){ .operation = OP_BRANCH,
					    .amount = immediate(&bytes, opcode != 0x0f) };
	else if (opcode == 0xe9 || opcode == 0xeb)
		decoded = (struct decoded){ .operation = OP_JUMP,
					    .amount = immediate(&bytes, opcode == 0xeb) };
	else if (opcode == OPCODE_CALL)
		decoded.operation = OP_CALL;
	else if (opcode == OPCODE_LEAVE)
		decoded.operation = OP_LEAVE;
	else if (opcode == 0xc3)
		decoded.operation = OP_RETURN;
	else if (opcode == 0xf4 || opcode == 0xcc)
		decoded.operation = OP_INVALID;
	else
		decoded = decode_operands(rex, opcode, bytes);
	return decoded;
}

static struct decoded decode(const struct blob *blob, uint64_t pc)
{
	if (!blob_holds(blob, pc))
		return (struct decoded){ .operation = OP_INVALID, .end = pc + 1 };

	struct cursor bytes = blob_code_at(blob, pc);
	uint64_t end = pc + x86_instruction_size(bytes, VM_WORD);
	uint8_t first = cursor_u8(&bytes);
	uint8_t rex = (first & 0xf0) == 0x40 ? first : 0;
	uint8_t opcode = rex ? cursor_u8(&bytes) : first;
	struct decoded decoded = decode_opcode(rex, opcode, bytes);

	decoded.end = end;
	return decoded;
}

/* An nmethod's prologue pushes rbp and then makes room, or makes room and then stores rbp. */
static struct frame_state state_in_prologue(const struct blob *blob, uint64_t pc)
{
	struct decoded next = decode(blob, pc);
	int64_t full = (int64_t)blob->frame_bytes - VM_WORD;

	if (next.operation == OP_MOVE_SP && next.amount == VM_WORD - full && full > 2 * VM_WORD)
		return (struct frame_state){ SHAPE_SAVED, VM_WORD };
	if (next.operation == OP_MOVE_SP && next.amount == -full)
		return (struct frame_state){ SHAPE_BARE, 0 };
	if (next.operation == OP_STORE_RBP && next.amount == full - VM_WORD)
		return (struct frame_state){ SHAPE_BARE, full };
	return (struct frame_state){ SHAPE_UNKNOWN, 0 };
}

struct frame_state x86_frame_state(const struct blob *blob, uint64_t pc)
{
	struct frame_state unknown = { SHAPE_UNKNOWN, 0 };
	struct frame_state state = blob_is_nmethod(blob) ? state_in_prologue(blob, pc) : unknown;
	int64_t moved = 0;

	if (state.shape != SHAPE_UNKNOWN)
		return state;
	for (int i = 0; i < MOST_STEPS; i++) {
		struct decoded next = decode(blob, pc);

		pc = next.end;
		switch (next.operation) {
		case OP_JUMP:
			pc += (uint64_t)next.amount;
			break;
		case OP_MOVE_SP:
			moved += next.amount;
			break;
		case OP_PUSH_RBP:
			return moved ? unknown : (struct frame_state){ SHAPE_BARE, 0 };
		case OP_LINK:
			return moved ? unknown : (struct frame_state){ SHAPE_SAVED, VM_WORD };
		case OP_POP_RBP:
			return moved < 0 ? unknown
					 : (struct frame_state){ SHAPE_SAVED, moved + VM_WORD };
		case OP_LEAVE:
			return (struct frame_state){ SHAPE_LINKED, 0 };
		case OP_RETURN:
			return moved < 0 ? unknown : (struct frame_state){ SHAPE_BARE, moved };
		case OP_OTHER:
		case OP_BRANCH:
		case OP_STORE_RBP:
			break;
		default:
			return unknown;
		}
	}
	return unknown;
}

bool x86_follows_call(const struct blob *blob, uint64_t address, uint64_t *target)
{
	struct cursor direct = blob_code_at(blob, address - 5);
	struct cursor indirect = blob_code_at(blob, address - 2);

	*target = 0;
	if (cursor_u8(&direct) == OPCODE_CALL) {
		*target = address + (uint64_t)immediate(&direct, false);
		return !direct.failed;
	}
	return cursor_u8(&indirect) == 0xff && (cursor_u8(&indirect) & 0xf8) == 0xd0;
}

bool x86_is_safepoint(const struct blob *blob, uint64_t address)
{
	struct cursor bytes = blob_code_at(blob, address);
	uint8_t first = cursor_u8(&bytes);

	/* test eax, [register] */
	return (first == 0x41 ? cursor_u8(&bytes) : first) == 0x85 && cursor_u8(&bytes) < 0xc0;
}

bool x86_find_loop(const struct blob *blob, uint64_t pc, uint64_t *start, uint64_t *end)
{
	for (uint64_t at = pc; at - pc < LARGEST_LOOP && at < blob->stubs;) {
		struct decoded next = decode(blob, at);

		if (next.operation == OP_RETURN || next.operation == OP_INVALID)
			break;
		at = *end = next.end;
		*start = next.end + (uint64_t)next.amount;
		if ((next.operation == OP_BRANCH || next.operation == OP_JUMP) && *start <= pc &&
		    blob_holds(blob, *start) &&
		    blob_places_before(blob, *start) < blob_places_before(blob, *end))
			return true;
	}
	return false;
}

bool x86_routine_reaches(const struct blob *blob, uint64_t start, uint64_t pc)
{
	uint64_t furthest = start;

	if (pc - start > LARGEST_ROUTINE)
		return false;
	for (uint64_t at = start; at < pc;) {
		struct decoded next = decode(blob, at);
		bool leaves = next.operation == OP_JUMP || next.operation == OP_RETURN ||
			      next.operation == OP_INDIRECT_JUMP || next.operation == OP_INVALID;

		at = next.end;
		if ((next.operation == OP_BRANCH || next.operation == OP_JUMP) && next.amount > 0 &&
		    blob_holds(blob, at + (uint64_t)next.amount))
			furthest = MAX(furthest, at + (uint64_t)next.amount);
		if (leaves && at > furthest && at <= pc)
			return false;
	}
	return true;
}

static unsigned dwarf_number(uint8_t rex, uint8_t field)
{
	static const uint8_t first_eight[] = { 0, 2, 1, 3, 7, 6, 4, 5 };

	return rex & 1 ? 8U + (field & 7) : first_eight[field & 7];
}

static bool is_exit(const struct blob *blob, uint64_t leave, uint64_t pc,
		    struct interpreter_exit *exit)
{
	struct cursor bytes = blob_code_at(blob, leave);

	if (cursor_u8(&bytes) != OPCODE_LEAVE)
		return false;

	uint8_t first = cursor_u8(&bytes);
	uint8_t pop_rex = first == 0x41 ? first : 0;
	uint8_t pop = pop_rex ? cursor_u8(&bytes) : first;
	uint8_t move_rex = cursor_u8(&bytes);
	uint8_t move = cursor_u8(&bytes);
	uint8_t modrm = cursor_u8(&bytes);

	if ((pop & 0xf8) != 0x58 || (move_rex & 0xfe) != 0x48 || move != 0x8b ||
	    (modrm & 0xf8) != 0xe0)
		return false;
	*exit = (struct interpreter_exit){ .has_popped = pc > leave + 1,
					   .return_register = dwarf_number(pop_rex, pop),
					   .sp_register = dwarf_number(move_rex, modrm) };
	for (uint64_t at = leave; at < pc;) {
		struct decoded next = decode(blob, at);

		if (next.operation == OP_INDIRECT_JUMP || next.operation == OP_JUMP)
			return false;
		at = next.end;
	}
	return true;
}

bool x86_find_interpreter_exit(const struct blob *blob, uint64_t pc, struct interpreter_exit *exit)
{
	for (uint64_t back = 1; back <= LONGEST_EXIT; back++)
		if (is_exit(blob, pc - back, pc, exit))
			return true;
	return false;
}

uint64_t x86_find_interpreter_link(const struct blob *blob, uint64_t start, uint64_t end)
{
	/* push rax; push rbp; mov rbp, rsp */
	static const uint8_t link[] = { 0x50, 0x55, 0x48, 0x8b, 0xec };
	struct cursor code = blob_code_at(blob, start);
	const uint8_t *found =
		code.left ? memmem(code.next, MIN(code.left, end - start), link, sizeof(link))
			  : NULL;

	return found ? start + (uint64_t)(found - code.next) + sizeof(link) : 0;
}
