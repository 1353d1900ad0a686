/* Holds the instruction decoders to Capstone, on the C library of each architecture. A decoder may
 * leave a register unknown, but all that it does claim must be true, and it may not miss a jump or
 * a change to the stack pointer. */
#include <inttypes.h>

#include "../../../src/binary/elf_symbols.h"
#include "../../../src/unwind/position.h"
#include "support/specimen.h"
#include "xperf/base/text.h"

enum set {
	X86_64,
	I386,
	ARM64,
	ARM,
	THUMB,
	SET_COUNT
};

/* Decodes bytes as the unwinder would. */
struct reader {
	struct cursor bytes;
	struct rule_source source;
	struct code code;
	const struct unwind_arch *arch;
	enum set set;
};

static size_t read_code(void *context, uint64_t offset, void *bytes, size_t size)
{
	const struct cursor *code = context;

	if (offset >= code->left)
		return 0;
	size = MIN(size, code->left - offset);
	memcpy(bytes, code->next + offset, size);
	return size;
}

static void reader_init(struct reader *reader, enum set set, struct cursor bytes)
{
	static const uint16_t machines[] = { EM_X86_64, EM_386, EM_AARCH64, EM_ARM, EM_ARM };

	*reader = (struct reader){ .bytes = bytes,
				   .source = { .context = &reader->bytes, .read_code = read_code },
				   .code = { .source = &reader->source },
				   .arch = unwind_arch_for_elf(machines[set]),
				   .set = set };
}

static void reader_clear(struct reader *reader)
{
	code_clear(&reader->code);
}

static void reader_decode(struct reader *reader, uint64_t offset, struct instruction *instruction)
{
	decode_at(reader->arch, &reader->code, (struct position){ offset, reader->set == THUMB },
		  instruction);
}

/* Its size, flow and effects, with registers by their DWARF numbers. */
static char *describe(const struct instruction *instruction)
{
	static const char *const flows[] = { "next",	      "jump",	"branch",
					     "table",	      "call",	"indirect call",
					     "indirect jump", "return", "stub exit",
					     "stop" };
	scoped(string_list) parts = { 0 };

	string_list_add(&parts, "%u bytes, %s", instruction->size, flows[instruction->flow]);
	for (unsigned i = 0; i < instruction->effect_count; i++) {
		struct effect it = instruction->effects[i];

		if (it.kind == EFFECT_SET)
			string_list_add(&parts, "r%u = r%u%+d", it.subject, it.base, it.offset);
		else if (it.kind == EFFECT_LOAD)
			string_list_add(&parts, "r%u = [r%u%+d]", it.subject, it.base, it.offset);
		else if (it.kind == EFFECT_STORE)
			string_list_add(&parts, "[r%u%+d] = r%u", it.base, it.offset, it.subject);
		else
			string_list_add(&parts, "r%u = ?", it.subject);
	}
	return string_list_join(&parts, "; ");
}

static void tricky_instructions_have_the_right_effects(void **state)
{
#define CODE(text) text, sizeof(text) - 1
	static const struct {
		enum set set;
		const char *name, *bytes;
		size_t size;
		const char *expected;
	} cases[] = {
		{ X86_64, "mov %fs:(%rax), %rax", CODE("\x64\x48\x8b\x00"),
		  "4 bytes, next; r0 = ?" },
		{ X86_64, "mov %rdi, %fs:(%rcx)", CODE("\x64\x48\x89\x39"), "4 bytes, next" },
		{ X86_64, "mov (%eax), %rax", CODE("\x67\x48\x8b\x00"), "4 bytes, next; r0 = ?" },
		{ X86_64, "xbegin", CODE("\xc7\xf8\0\0\0\0"), "6 bytes, branch" },
		{ X86_64, "xchg %rax, %rsp", CODE("\x48\x94"), "2 bytes, next; r7 = ?" },
		{ X86_64, "xchg %rax, %r12", CODE("\x49\x94"), "2 bytes, next" },
		{ I386, "mov %gs:(%eax), %ebp", CODE("\x65\x8b\x28"), "3 bytes, next; r5 = ?" },
		{ X86_64, "mov $0, %spl", CODE("\x40\xb4\0"), "3 bytes, next; r7 = ?" },
		{ X86_64, "xor %spl, %spl", CODE("\x40\x30\xe4"), "3 bytes, next; r7 = ?" },
		{ X86_64, "and $0xc0, %spl", CODE("\x40\x80\xe4\xc0"), "4 bytes, next; r7 = ?" },
		{ X86_64, "shl $4, %rsp", CODE("\x48\xc1\xe4\x04"), "4 bytes, next; r7 = ?" },
		{ I386, "mov $0, %esp", CODE("\xbc\0\0\0\0"), "5 bytes, next; r4 = ?" },
		{ I386, "inc %esp", CODE("\x44"), "1 bytes, next; r4 = ?" },
		{ I386, "dec %esp", CODE("\x4c"), "1 bytes, next; r4 = ?" },
		{ ARM64, "ldp x0, x1, [x0, #16]", CODE("\x00\x04\x41\xa9"),
		  "4 bytes, next; r1 = [r0+24]; r0 = [r0+16]" },
		{ ARM, "ldrd r0, r1, [r0, #20]", CODE("\xd4\x01\xc0\xe1"),
		  "4 bytes, next; r1 = [r0+24]; r0 = [r0+20]" },
		{ THUMB, "ldrd r0, r1, [r0, #20]", CODE("\xd0\xe9\x05\x01"),
		  "4 bytes, next; r1 = [r0+24]; r0 = [r0+20]" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		scoped(reader) reader;
		struct instruction instruction;

		reader_init(&reader, cases[i].set,
			    cursor_over(cases[i].bytes, cases[i].size, ORDER_LITTLE));
		reader_decode(&reader, 0, &instruction);

		autofree char *found = describe(&instruction);

		if (strcmp(found, cases[i].expected) != 0)
			fail_msg("%s: %s, not %s", cases[i].name, found, cases[i].expected);
	}
}

#ifdef HAVE_CAPSTONE
#include <capstone/capstone.h>
#endif

/* Capstone 6 describes ARM's instructions and operands differently. */
#if defined(HAVE_CAPSTONE) && CS_API_MAJOR < 6

enum {
	NO_REGISTER = UINT8_MAX
};

/* What an instruction does according to Capstone. Unlike a decoder's effects, which follow one
 * another, each of these is in terms of the registers as they were before it. */
struct truth {
	enum flow flow; /* never FLOW_BRANCH, FLOW_TABLE or FLOW_STUB_EXIT */
	bool is_conditional;
	bool switches_set;
	bool writes_sp;
	uint64_t target;
	size_t effect_count;
	struct effect effects[18];
};

struct comparison {
	struct reader reader;
	csh capstone;
	cs_insn *insn;
	struct register_roles roles;
	unsigned if_then_left; /* Thumb: how many more instructions the last IT governs */
	int64_t constants[32]; /* arm64: what each register was last set to; -1 if no constant */
	size_t compared, wrong;
	size_t unknown; /* the decoder gave up, lost track of sp, or missed a push or a pop */
	size_t unchecked; /* newer than Capstone, such as much of AVX-512 and SVE */
};

static void add_truth(struct truth *truth, enum effect_kind kind, unsigned subject, unsigned base,
		      int64_t offset)
{
	if (subject != NO_REGISTER && base != NO_REGISTER)
		truth->effects[truth->effect_count++] =
			(struct effect){ kind, subject, base, (int32_t)offset };
}

static bool is_one_of(unsigned id, const unsigned *ids)
{
	while (*ids && *ids != id)
		ids++;
	return *ids;
}

#define IS_ONE_OF(id, ...) is_one_of(id, (const unsigned[]){ __VA_ARGS__, 0 })

/* The DWARF number of a register of full width. */
static unsigned x86_number(const struct comparison *it, unsigned reg)
{
	static const unsigned names[][16] = {
		[X86_64] = { X86_REG_RAX, X86_REG_RDX, X86_REG_RCX, X86_REG_RBX, X86_REG_RSI,
			     X86_REG_RDI, X86_REG_RBP, X86_REG_RSP, X86_REG_R8, X86_REG_R9,
			     X86_REG_R10, X86_REG_R11, X86_REG_R12, X86_REG_R13, X86_REG_R14,
			     X86_REG_R15 },
		[I386] = { X86_REG_EAX, X86_REG_ECX, X86_REG_EDX, X86_REG_EBX, X86_REG_ESP,
			   X86_REG_EBP, X86_REG_ESI, X86_REG_EDI },
	};

	for (unsigned i = 0; reg && i < ARRAY_SIZE(*names); i++)
		if (names[it->reader.set][i] == reg)
			return i;
	return NO_REGISTER;
}

static unsigned x86_register(const struct comparison *it, const cs_x86_op *operand)
{
	return operand->type == X86_OP_REG ? x86_number(it, operand->reg) : NO_REGISTER;
}

/* Of an address that is one register plus a constant. */
static unsigned x86_base(const struct comparison *it, const cs_x86_op *operand)
{
	if (operand->type != X86_OP_MEM ||
	    (operand->mem.index && !IS_ONE_OF(operand->mem.index, X86_REG_EIZ, X86_REG_RIZ)) ||
	    (it->insn->id != X86_INS_LEA &&
	     IS_ONE_OF(operand->mem.segment, X86_REG_FS, X86_REG_GS)))
		return NO_REGISTER;
	return x86_number(it, operand->mem.base);
}

static void x86_flow(const struct comparison *it, struct truth *truth)
{
	const cs_insn *insn = it->insn;
	const cs_x86_op *first = insn->detail->x86.operands;
	bool is_direct = first->type == X86_OP_IMM;

	truth->target = (uint64_t)first->imm;
	if (insn->id == X86_INS_CALL) {
		truth->flow = is_direct ? FLOW_CALL : FLOW_INDIRECT_CALL;
	} else if (insn->id == X86_INS_RET) {
		truth->flow = FLOW_RETURN;
	} else if (cs_insn_group(it->capstone, insn, CS_GRP_JUMP) ||
		   IS_ONE_OF(insn->id, X86_INS_LOOP, X86_INS_LOOPE, X86_INS_LOOPNE)) {
		truth->flow = is_direct ? FLOW_JUMP : FLOW_INDIRECT_JUMP;
		truth->is_conditional = insn->id != X86_INS_JMP;
	} else if (IS_ONE_OF(insn->id, X86_INS_UD2, X86_INS_HLT, X86_INS_INT3)) {
		truth->flow = FLOW_STOP;
	}
}

static void x86_truth(struct comparison *it, struct truth *truth)
{
	const cs_x86 *x86 = &it->insn->detail->x86;
	const cs_x86_op *to = &x86->operands[0], *from = &x86->operands[1];
	const unsigned id = it->insn->id, sp = it->roles.sp, fp = it->roles.fp;
	const unsigned subject = x86_register(it, to);
	const int word = it->reader.arch->word_size;
	const int pushed = x86->prefix[2] ? 2 : word;

	x86_flow(it, truth);
	/* 32-bit code finds its own address by calling the next instruction. */
	if (truth->flow == FLOW_CALL && truth->target == it->insn->address + it->insn->size) {
		truth->flow = FLOW_NEXT;
		add_truth(truth, EFFECT_SET, sp, sp, -word);
	} else if (IS_ONE_OF(id, X86_INS_PUSH, X86_INS_PUSHF, X86_INS_PUSHFD, X86_INS_PUSHFQ)) {
		add_truth(truth, EFFECT_STORE, subject, sp, -pushed);
		add_truth(truth, EFFECT_SET, sp, sp, -pushed);
	} else if (IS_ONE_OF(id, X86_INS_POP, X86_INS_POPF, X86_INS_POPFD, X86_INS_POPFQ)) {
		add_truth(truth, EFFECT_LOAD, subject, sp, 0);
		if (subject != sp)
			add_truth(truth, EFFECT_SET, sp, sp, pushed);
	} else if (id == X86_INS_RET) {
		add_truth(truth, EFFECT_LOAD, it->roles.pc, sp, 0);
		add_truth(truth, EFFECT_SET, sp, sp, word);
	} else if (id == X86_INS_LEAVE) {
		add_truth(truth, EFFECT_LOAD, fp, fp, 0);
		add_truth(truth, EFFECT_SET, sp, fp, word);
	} else if (id == X86_INS_LEA) {
		add_truth(truth, EFFECT_SET, subject, x86_base(it, from), from->mem.disp);
	} else if (id == X86_INS_MOV) {
		add_truth(truth, EFFECT_SET, subject, x86_register(it, from), 0);
		add_truth(truth, EFFECT_LOAD, subject, x86_base(it, from), from->mem.disp);
		add_truth(truth, EFFECT_STORE, x86_register(it, from), x86_base(it, to),
			  to->mem.disp);
	} else if (IS_ONE_OF(id, X86_INS_ADD, X86_INS_SUB) && from->type == X86_OP_IMM) {
		add_truth(truth, EFFECT_SET, subject, subject,
			  id == X86_INS_ADD ? from->imm : -from->imm);
	}
	truth->writes_sp = id == X86_INS_ENTER;
	for (unsigned i = 0; i < x86->op_count; i++)
		truth->writes_sp |= x86->operands[i].type == X86_OP_REG &&
				    x86->operands[i].access & CS_AC_WRITE &&
				    IS_ONE_OF(x86->operands[i].reg, X86_REG_RSP, X86_REG_ESP,
					      X86_REG_SP, X86_REG_SPL);
}

static unsigned arm64_number(unsigned reg)
{
	if (reg >= ARM64_REG_X0 && reg <= ARM64_REG_X28)
		return reg - ARM64_REG_X0;
	return reg == ARM64_REG_X29   ? 29
	       : reg == ARM64_REG_X30 ? 30
	       : reg == ARM64_REG_SP  ? 31
				      : NO_REGISTER;
}

static unsigned arm64_register(const cs_arm64_op *operand)
{
	return operand->type == ARM64_OP_REG ? arm64_number(operand->reg) : NO_REGISTER;
}

/* `memory` follows the registers that are loaded or stored, and precedes any post-index. */
static void arm64_access(const cs_insn *insn, const cs_arm64_op *memory, struct truth *truth)
{
	const cs_arm64 *arm64 = &insn->detail->arm64;
	const cs_arm64_op *post =
		memory + 1 < arm64->operands + arm64->op_count ? memory + 1 : NULL;
	unsigned base = arm64_number(memory->mem.base);
	bool loads = IS_ONE_OF(insn->id, ARM64_INS_LDR, ARM64_INS_LDP, ARM64_INS_LDNP);

	if (!memory->mem.index &&
	    (loads || IS_ONE_OF(insn->id, ARM64_INS_STR, ARM64_INS_STP, ARM64_INS_STNP)))
		for (int i = 0; &arm64->operands[i] < memory; i++)
			add_truth(truth, loads ? EFFECT_LOAD : EFFECT_STORE,
				  arm64_register(&arm64->operands[i]), base,
				  memory->mem.disp + 8 * i);
	if (!post && !arm64->writeback)
		return;
	truth->writes_sp = memory->mem.base == ARM64_REG_SP;
	if (!post || post->type == ARM64_OP_IMM)
		add_truth(truth, EFFECT_SET, base, base, post ? post->imm : memory->mem.disp);
}

static void arm64_arithmetic(struct comparison *it, struct truth *truth)
{
	const cs_arm64_op *operands = it->insn->detail->arm64.operands, *last = &operands[2];
	const unsigned id = it->insn->id, subject = arm64_register(&operands[0]);
	int64_t amount = -1;

	if (IS_ONE_OF(id, ARM64_INS_CMP, ARM64_INS_CMN) || operands->type != ARM64_OP_REG)
		return;
	truth->writes_sp = IS_ONE_OF(operands->reg, ARM64_REG_SP, ARM64_REG_WSP);
	if (last->type == ARM64_OP_IMM)
		amount = last->imm;
	else if (arm64_register(last) != NO_REGISTER)
		amount = it->constants[arm64_register(last)];
	if (id == ARM64_INS_MOV)
		add_truth(truth, EFFECT_SET, subject, arm64_register(&operands[1]), 0);
	else if (IS_ONE_OF(id, ARM64_INS_ADD, ARM64_INS_SUB) && amount >= 0)
		add_truth(truth, EFFECT_SET, subject, arm64_register(&operands[1]),
			  (amount << last->shift.value) * (id == ARM64_INS_ADD ? 1 : -1));
	if (subject != NO_REGISTER)
		it->constants[subject] = IS_ONE_OF(id, ARM64_INS_MOV, ARM64_INS_MOVZ) &&
							 operands[1].type == ARM64_OP_IMM &&
							 !operands[1].shift.value
						 ? operands[1].imm
						 : -1;
}

static void arm64_truth(struct comparison *it, struct truth *truth)
{
	const cs_arm64 *arm64 = &it->insn->detail->arm64;
	const unsigned id = it->insn->id;

	if (IS_ONE_OF(id, ARM64_INS_B, ARM64_INS_BL, ARM64_INS_CBZ, ARM64_INS_CBNZ, ARM64_INS_TBZ,
		      ARM64_INS_TBNZ)) {
		truth->flow = id == ARM64_INS_BL ? FLOW_CALL : FLOW_JUMP;
		truth->target = (uint64_t)arm64->operands[arm64->op_count - 1].imm;
		truth->is_conditional = arm64->op_count > 1 || arm64->cc != ARM64_CC_INVALID;
	} else if (id == ARM64_INS_BLR || id == ARM64_INS_BR) {
		truth->flow = id == ARM64_INS_BLR ? FLOW_INDIRECT_CALL : FLOW_INDIRECT_JUMP;
	} else if (id == ARM64_INS_RET) {
		truth->flow = FLOW_RETURN;
		add_truth(truth, EFFECT_SET, it->roles.pc,
			  arm64->op_count ? arm64_register(arm64->operands) : it->roles.link, 0);
	} else if (id == ARM64_INS_BRK) {
		truth->flow = FLOW_STOP;
	} else {
		for (unsigned i = 0; i < arm64->op_count; i++) {
			if (arm64->operands[i].type == ARM64_OP_MEM) {
				arm64_access(it->insn, &arm64->operands[i], truth);
				return;
			}
		}
		arm64_arithmetic(it, truth);
	}
}

static unsigned arm_number(unsigned reg)
{
	if (reg >= ARM_REG_R0 && reg <= ARM_REG_R12)
		return reg - ARM_REG_R0;
	return reg == ARM_REG_SP   ? 13
	       : reg == ARM_REG_LR ? 14
	       : reg == ARM_REG_PC ? 15
				   : NO_REGISTER;
}

/* Of a register that is used as it is. */
static unsigned arm_register(const cs_arm_op *operand)
{
	return operand->type == ARM_OP_REG && !operand->shift.type ? arm_number(operand->reg)
								   : NO_REGISTER;
}

/* As for arm64_access(). */
static void arm_access(const cs_insn *insn, const cs_arm_op *memory, struct truth *truth)
{
	const cs_arm *arm = &insn->detail->arm;
	const cs_arm_op *post = memory + 1 < arm->operands + arm->op_count ? memory + 1 : NULL;
	unsigned base = arm_number(memory->mem.base);
	bool loads = IS_ONE_OF(insn->id, ARM_INS_LDR, ARM_INS_LDRD);

	if (!memory->mem.index && (loads || IS_ONE_OF(insn->id, ARM_INS_STR, ARM_INS_STRD)))
		for (int i = 0; &arm->operands[i] < memory; i++)
			add_truth(truth, loads ? EFFECT_LOAD : EFFECT_STORE,
				  arm_register(&arm->operands[i]), base, memory->mem.disp + 4 * i);
	for (const cs_arm_op *operand = arm->operands; operand < memory; operand++) {
		if (!text_starts_with(insn->mnemonic, "ldr"))
			break;
		truth->writes_sp |= operand->reg == ARM_REG_SP;
		if (operand->reg == ARM_REG_PC)
			truth->flow = memory->mem.base == ARM_REG_SP && !memory->mem.index
					      ? FLOW_RETURN
					      : FLOW_INDIRECT_JUMP;
	}
	if (!post && !strchr(insn->op_str, '!'))
		return;
	truth->writes_sp |= memory->mem.base == ARM_REG_SP;
	if (post && post->type == ARM_OP_IMM)
		add_truth(truth, EFFECT_SET, base, base,
			  strstr(insn->op_str, "#-") ? -abs(post->imm) : post->imm);
	else if (!post && !memory->mem.index && memory->mem.disp)
		add_truth(truth, EFFECT_SET, base, base, memory->mem.disp);
}

/* False unless it loads or stores a list of registers. */
static bool arm_access_many(const cs_insn *insn, struct truth *truth)
{
	static const struct form {
		unsigned id;
		bool loads, on_stack, falls, steps_first;
	} forms[] = {
		{ ARM_INS_POP, .loads = true, .on_stack = true },
		{ ARM_INS_VPOP, .loads = true, .on_stack = true },
		{ ARM_INS_PUSH, .on_stack = true, .falls = true, .steps_first = true },
		{ ARM_INS_VPUSH, .on_stack = true, .falls = true, .steps_first = true },
		{ ARM_INS_LDM, .loads = true },
		{ ARM_INS_VLDMIA, .loads = true },
		{ ARM_INS_LDMIB, .loads = true, .steps_first = true },
		{ ARM_INS_LDMDA, .loads = true, .falls = true },
		{ ARM_INS_LDMDB, .loads = true, .falls = true, .steps_first = true },
		{ ARM_INS_VLDMDB, .loads = true, .falls = true, .steps_first = true },
		{ ARM_INS_STM, .loads = false },
		{ ARM_INS_VSTMIA, .loads = false },
		{ ARM_INS_STMIB, .steps_first = true },
		{ ARM_INS_STMDA, .falls = true },
		{ ARM_INS_STMDB, .falls = true, .steps_first = true },
		{ ARM_INS_VSTMDB, .falls = true, .steps_first = true },
	};
	const cs_arm *arm = &insn->detail->arm;
	const struct form *form = forms;

	while (form->id != insn->id)
		if (++form == forms + ARRAY_SIZE(forms))
			return false;

	const cs_arm_op *list = arm->operands + !form->on_stack;
	unsigned base = arm_number(form->on_stack ? ARM_REG_SP : arm->operands->reg);
	int count = arm->op_count - !form->on_stack;
	int size = count * (list->reg >= ARM_REG_D0 && list->reg <= ARM_REG_D31 ? 8 : 4);
	int lowest = form->falls ? 4 * !form->steps_first - size : 4 * form->steps_first;

	for (int i = 0; i < count; i++) {
		add_truth(truth, form->loads ? EFFECT_LOAD : EFFECT_STORE, arm_register(&list[i]),
			  base, lowest + 4 * i);
		if (form->loads && list[i].reg == ARM_REG_PC)
			truth->flow = FLOW_RETURN;
	}
	if (form->on_stack || strchr(insn->op_str, '!'))
		add_truth(truth, EFFECT_SET, base, base, form->falls ? -size : size);
	return true;
}

static void arm_arithmetic(const cs_insn *insn, struct truth *truth)
{
	const cs_arm *arm = &insn->detail->arm;
	const cs_arm_op *first = arm->operands, *last = first + arm->op_count - 1;
	const unsigned id = insn->id, subject = arm_register(first);
	bool adds = IS_ONE_OF(id, ARM_INS_ADD, ARM_INS_ADDW);

	if (subject == NO_REGISTER ||
	    IS_ONE_OF(id, ARM_INS_CMP, ARM_INS_CMN, ARM_INS_TST, ARM_INS_TEQ))
		return;

	/* A constant may be given as a byte and how far to rotate it right. */
	const cs_arm_op *constant = arm->op_count == 4 ? last - 1 : last;
	uint64_t doubled = (uint32_t)constant->imm * UINT64_C(0x100000001);
	uint32_t amount = doubled >> (constant < last ? last->imm & 31 : 0);

	truth->writes_sp = first->reg == ARM_REG_SP;
	if (id == ARM_INS_MOV)
		add_truth(truth, EFFECT_SET, subject, arm_register(last), 0);
	else if ((adds || IS_ONE_OF(id, ARM_INS_SUB, ARM_INS_SUBW)) && last->type == ARM_OP_IMM)
		add_truth(truth, EFFECT_SET, subject, arm_register(constant - 1),
			  adds ? amount : -amount);
	if (first->reg == ARM_REG_PC)
		truth->flow = id == ARM_INS_MOV && last->reg == ARM_REG_LR ? FLOW_RETURN
									   : FLOW_INDIRECT_JUMP;
}

static void arm_truth(struct comparison *it, struct truth *truth)
{
	const cs_arm *arm = &it->insn->detail->arm;
	const cs_arm_op *last = &arm->operands[MAX(arm->op_count, 1) - 1];
	const unsigned id = it->insn->id;

	truth->is_conditional = id != ARM_INS_IT && arm->cc != ARM_CC_AL && arm->cc;
	if (IS_ONE_OF(id, ARM_INS_B, ARM_INS_CBZ, ARM_INS_CBNZ, ARM_INS_BL, ARM_INS_BLX) &&
	    last->type == ARM_OP_IMM) {
		truth->flow = IS_ONE_OF(id, ARM_INS_BL, ARM_INS_BLX) ? FLOW_CALL : FLOW_JUMP;
		truth->target = (uint32_t)last->imm;
		truth->switches_set = id == ARM_INS_BLX;
		truth->is_conditional |= arm->op_count > 1;
	} else if (id == ARM_INS_BLX) {
		truth->flow = FLOW_INDIRECT_CALL;
	} else if (id == ARM_INS_BX && last->reg == ARM_REG_PC && it->reader.set == THUMB) {
		truth->flow = FLOW_JUMP;
		truth->target = it->insn->address + 4;
		truth->switches_set = true;
	} else if (id == ARM_INS_BX && last->reg == ARM_REG_LR) {
		truth->flow = FLOW_RETURN;
		add_truth(truth, EFFECT_SET, it->roles.pc, it->roles.link, 0);
	} else if (IS_ONE_OF(id, ARM_INS_BX, ARM_INS_TBB, ARM_INS_TBH)) {
		truth->flow = FLOW_INDIRECT_JUMP;
	} else if (IS_ONE_OF(id, ARM_INS_UDF, ARM_INS_BKPT, ARM_INS_TRAP) ||
		   !memcmp(it->insn->bytes, "\0\0\0", it->insn->size)) {
		truth->flow = FLOW_STOP; /* zeros are valid, but only ever the linker's padding */
	} else if (!arm_access_many(it->insn, truth)) {
		for (unsigned i = 0; i < arm->op_count; i++) {
			if (arm->operands[i].type == ARM_OP_MEM) {
				arm_access(it->insn, &arm->operands[i], truth);
				return;
			}
		}
		arm_arithmetic(it->insn, truth);
	}
}

static const struct {
	cs_arch arch;
	cs_mode mode;
	void (*find_truth)(struct comparison *it, struct truth *truth);
} sets[] = {
	[X86_64] = { CS_ARCH_X86, CS_MODE_64, x86_truth },
	[I386] = { CS_ARCH_X86, CS_MODE_32, x86_truth },
	[ARM64] = { CS_ARCH_ARM64, CS_MODE_ARM, arm64_truth },
	[ARM] = { CS_ARCH_ARM, CS_MODE_ARM, arm_truth },
	[THUMB] = { CS_ARCH_ARM, CS_MODE_THUMB, arm_truth },
};

static bool is_true(const struct truth *truth, struct effect claim)
{
	for (const struct effect *it = truth->effects; it < truth->effects + truth->effect_count;
	     it++)
		if (it->kind == claim.kind && it->subject == claim.subject &&
		    it->base == claim.base && it->offset == claim.offset)
			return true;
	return false;
}

/* Applies the effects in order, as the analysis of frames does. Gives the fault, or NULL. */
static const char *check_effects(struct comparison *it, const struct instruction *claimed,
				 const struct truth *truth)
{
	/* The last effect on each register, in terms of the registers' first values. */
	struct effect last[UNWIND_REGISTER_LIMIT];
	uint64_t written = 0;
	bool sp_is_knowable = false;

	for (unsigned i = 0; i < claimed->effect_count; i++) {
		struct effect effect = claimed->effects[i];

		if (effect.kind != EFFECT_SPOIL && written & REGISTER_BIT(effect.base)) {
			if (last[effect.base].kind != EFFECT_SET)
				return "it uses a base that it has just overwritten";
			effect.offset += last[effect.base].offset;
			effect.base = last[effect.base].base;
		}
		/* The analysis never knows the program counter, so it stands for "unknown". */
		if (effect.kind != EFFECT_STORE) {
			last[effect.subject] = effect;
			written |= REGISTER_BIT(effect.subject);
		} else if (effect.subject != it->roles.pc && !is_true(truth, effect)) {
			return "a false store";
		}
	}
	for (unsigned i = 0; i < it->roles.count; i++)
		if (written & REGISTER_BIT(i) && last[i].kind != EFFECT_SPOIL &&
		    last[i].base != it->roles.pc && !is_true(truth, last[i]))
			return "a false value";
	for (size_t i = 0; i < truth->effect_count; i++)
		sp_is_knowable |= truth->effects[i].kind != EFFECT_STORE &&
				  truth->effects[i].subject == it->roles.sp;
	if (!(written & REGISTER_BIT(it->roles.sp)))
		return truth->writes_sp || sp_is_knowable ? "a hidden change to sp" : NULL;
	it->unknown +=
		last[it->roles.sp].kind == EFFECT_SPOIL && (sp_is_knowable || !truth->writes_sp);
	return NULL;
}

static size_t count_stack_accesses(const struct effect *effects, size_t count, unsigned sp)
{
	size_t found = 0;

	for (const struct effect *it = effects; it < effects + count; it++)
		found += (it->kind == EFFECT_LOAD || it->kind == EFFECT_STORE) && it->base == sp;
	return found;
}

/* Gives the fault, or NULL. */
static const char *check(struct comparison *it, const struct instruction *claimed)
{
	struct truth truth = { .flow = FLOW_NEXT };
	enum flow flow = claimed->flow;
	bool is_conditional =
		flow == FLOW_BRANCH || claimed->condition != CONDITION_ALWAYS || it->if_then_left;

	it->if_then_left -= it->if_then_left > 0;
	if (claimed->if_then)
		it->if_then_left = 4 - __builtin_ctz(claimed->if_then);
	sets[it->reader.set].find_truth(it, &truth);
	if (flow == FLOW_STOP) {
		it->unknown += truth.flow != FLOW_STOP;
		return NULL;
	}
	if (flow == FLOW_BRANCH)
		flow = FLOW_JUMP;
	else if (flow == FLOW_TABLE || flow == FLOW_STUB_EXIT)
		flow = FLOW_INDIRECT_JUMP;

	if (claimed->size != it->insn->size)
		return "a false size";
	if (flow != truth.flow)
		return "a false flow";
	if (is_conditional != truth.is_conditional)
		return "a false condition";
	if ((flow == FLOW_JUMP || flow == FLOW_CALL) &&
	    ((uint32_t)claimed->target != (uint32_t)truth.target ||
	     claimed->switches_set != truth.switches_set))
		return "a false target";
	/* A stub's effects are those of the function that it leads to. */
	if (claimed->flow == FLOW_STUB_EXIT)
		return NULL;
	it->unknown += count_stack_accesses(claimed->effects, claimed->effect_count, it->roles.sp) <
		       count_stack_accesses(truth.effects, truth.effect_count, it->roles.sp);
	return check_effects(it, claimed, &truth);
}

static void comparison_init(struct comparison *it, enum set set)
{
	*it = (struct comparison){ 0 };
	reader_init(&it->reader, set, (struct cursor){ 0 });
	it->roles = it->reader.arch->registers;
	assert_int_equal(cs_open(sets[set].arch, sets[set].mode, &it->capstone), CS_ERR_OK);
	cs_option(it->capstone, CS_OPT_DETAIL, CS_OPT_ON);
	it->insn = cs_malloc(it->capstone);
	assert_non_null(it->insn);
}

static void comparison_clear(struct comparison *it)
{
	reader_clear(&it->reader);
	cs_free(it->insn, 1);
	cs_close(&it->capstone);
}

/* The instructions of one stretch of the reader's bytes. */
static void compare_range(struct comparison *it, uint64_t offset, uint64_t end)
{
	while (offset < end) {
		const uint8_t *bytes = it->reader.bytes.next + offset;
		size_t left = end - offset;
		struct instruction claimed;

		reader_decode(&it->reader, offset, &claimed);
		if (!cs_disasm_iter(it->capstone, &bytes, &left, &offset, it->insn)) {
			it->unchecked++;
			offset += MAX(claimed.size, 1);
			continue;
		}
		it->compared++;

		const char *fault = check(it, &claimed);

		if (fault && it->wrong++ < 10) {
			autofree char *text = describe(&claimed);

			print_message("%s at 0x%" PRIx64 ": '%s %s' was read as %s\n", fault,
				      it->insn->address, it->insn->mnemonic, it->insn->op_str,
				      text);
		}
	}
}

struct mark {
	uint64_t vaddr;
	char kind;
};

static int compare_marks(const void *a, const void *b)
{
	uint64_t left = ((const struct mark *)a)->vaddr, right = ((const struct mark *)b)->vaddr;

	return (left > right) - (left < right);
}

/* 32-bit ARM mixes data and two instruction sets. The symbols $d, $a and $t say where each starts.
 */
static void compare_marked(struct comparison *it, struct elf_file *file, const GElf_Shdr *section)
{
	scoped(elf_symbols) symbols = { 0 };
	VECTOR(struct mark) marks = { 0 };

	assert_true(elf_symbols_read(&symbols, file, SHT_SYMTAB));
	for (size_t i = 0; i < elf_symbols_count(&symbols); i++) {
		GElf_Sym entry;
		const char *name = elf_symbols_get(&symbols, i, &entry);

		if (name && name[0] == '$' && entry.st_value - section->sh_addr < section->sh_size)
			vector_push(&marks, { entry.st_value, name[1] });
	}
	vector_push(&marks, { section->sh_addr + section->sh_size, 'd' });
	qsort(marks.items, marks.count, sizeof(*marks.items), compare_marks);
	vector_for_each(mark, &marks)
		if (mark->kind == (it->reader.set == THUMB ? 't' : 'a'))
			compare_range(it, mark[0].vaddr - section->sh_addr,
				      mark[1].vaddr - section->sh_addr);
	vector_clear(&marks);
}

static void compare_file(struct comparison *it, const char *name)
{
	owned(elf_file) file = specimen_open(name);

	vector_for_each(section, &file->sections) {
		if (!(section->header.sh_flags & SHF_EXECINSTR))
			continue;
		reader_clear(&it->reader);
		it->reader.bytes = elf_file_contents(file, section);
		if (file->header.e_machine == EM_ARM)
			compare_marked(it, file, &section->header);
		else
			compare_range(it, 0, it->reader.bytes.left);
	}
}

/* Shell commands that make the file "code" with the compiler $CC. */
#define SHARED_LIBC "cp \"$($CC -print-file-name=libc.so.6)\" code"
/* For 32-bit ARM, whose shared library has lost the symbols that tell code from data. */
#define STATIC_LIBC                                                           \
	"$CC -o code -static -Wl,-z,muldefs,--unresolved-symbols=ignore-all " \
	"-Wl,--whole-archive,-lc,--no-whole-archive 2>&1"
/* That library is nearly all Thumb, so some code of our own is added to it. */
#define OWN_CODE " -O2 -D_GNU_SOURCE -I\"$SOURCE\"/include \"$SOURCE\"/src/unwind/*.c"

static const struct binary {
	const char *name;
	enum set set;
	const char *compiler, *command;
	size_t least_instructions;
} binaries[] = {
	{ "x86-64", X86_64, "x86_64-linux-gnu-gcc", SHARED_LIBC, 200000 },
	{ "i386", I386, "x86_64-linux-gnu-gcc -m32", SHARED_LIBC, 200000 },
	{ "arm64", ARM64, "aarch64-linux-gnu-gcc", SHARED_LIBC, 200000 },
	{ "Thumb", THUMB, "arm-linux-gnueabihf-gcc", STATIC_LIBC, 200000 },
	{ "ARM", ARM, "arm-linux-gnueabihf-gcc -marm", STATIC_LIBC OWN_CODE, 5000 },
};

static void need_libc(const struct binary *binary)
{
	autofree char *answer = specimen_output(
		"%s -shared -x c /dev/null -o empty >/dev/null 2>&1 && echo yes || true",
		binary->compiler);

	if (*answer)
		return;
	print_message("'%s' or its C library is not installed\n", binary->compiler);
	if (getenv("XPERF_NO_SKIP"))
		fail();
	skip();
}

static void decoder_agrees_with_capstone(void **state)
{
	const struct binary *binary = *state;

	need_libc(binary);
	specimen_run("CC='%s'; %s", binary->compiler, binary->command);

	scoped(comparison) it;

	comparison_init(&it, binary->set);
	compare_file(&it, "code");
	print_message("%zu instructions: %zu wrong, %zu unknown; %zu more that Capstone lacks\n",
		      it.compared, it.wrong, it.unknown, it.unchecked);
	assert_int_equal(it.wrong, 0);
	assert_in_range(it.compared, binary->least_instructions, SIZE_MAX);
	assert_in_range(it.unknown, 0, it.compared / 5000);
	assert_in_range(it.unchecked, 0, it.compared / 50);
}

#else

static const struct {
	const char *name;
} binaries[] = { { "Capstone" } };

static void decoder_agrees_with_capstone(void **state)
{
	(void)state;
	print_message("this comparison needs Capstone 4 or 5\n");
	skip();
}

#endif

int main(void)
{
	struct CMUnitTest tests[1 + ARRAY_SIZE(binaries)] = {
		cmocka_unit_test(tricky_instructions_have_the_right_effects),
	};
	autofree char *source = realpath(".", NULL);

	if (!source || setenv("SOURCE", source, 1) != 0)
		return 1;
	for (size_t i = 0; i < ARRAY_SIZE(binaries); i++)
		tests[1 + i] = (struct CMUnitTest){ .name = binaries[i].name,
						    .test_func = decoder_agrees_with_capstone,
						    .initial_state = (void *)&binaries[i] };
	return cmocka_run_group_tests(tests, specimen_enter, specimen_leave);
}
