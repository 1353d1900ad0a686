#include "xperf/binary/disassembler.h"

#ifdef HAVE_CAPSTONE

/* Capstone 6 renamed ARM64 to AArch64. This keeps the names of Capstone 4 and 5. */
#define CAPSTONE_AARCH64_COMPAT_HEADER
#include <capstone/capstone.h>
#include <inttypes.h>

#include "debug_file.h"
#include "elf_symbols.h"
#include "late_library.h"
#include "xperf/unwind/decode/x86_size.h"

#define CAPSTONE_FUNCTIONS(each)                                                   \
	each(cs_open) each(cs_close) each(cs_option) each(cs_malloc) each(cs_free) \
		each(cs_disasm_iter)
#define AS_TEXT(number) #number
#define SONAME(major) "libcapstone.so." AS_TEXT(major)

/* As ARM's mapping symbols have them: $a, $t, $x and $d. */
enum content {
	CONTENT_ARM = 'a',
	CONTENT_THUMB = 't',
	CONTENT_CODE = 'x',
	CONTENT_DATA = 'd',
};

struct capstone {
#define DECLARE(function) typeof(function) *(function);
	CAPSTONE_FUNCTIONS(DECLARE)
};

struct disassembler {
	struct capstone call;
	struct elf_file *file;
	cs_arch arch;
	csh handle;
	cs_insn *decoded;
	struct span_list marks; /* each row is an enum content */
};

static struct error *load_capstone(struct capstone *call)
{
#ifdef STATIC_BUILD
#define BIND(function) call->function = function;
	CAPSTONE_FUNCTIONS(BIND)
	return NULL;
#else
#define LIST(function) { #function, &call->function },
	const struct late_symbol symbols[] = { CAPSTONE_FUNCTIONS(LIST) };

	return late_library_load(SONAME(CS_API_MAJOR), symbols, ARRAY_SIZE(symbols));
#endif
}

struct error *disassembler_check(void)
{
	return load_capstone(&(struct capstone){ 0 });
}

static void read_marks(struct disassembler *it, struct elf_file *source)
{
	scoped(elf_symbols) symbols = { 0 };

	if (source && elf_symbols_read(&symbols, source, SHT_SYMTAB))
		elf_symbols_add_marks(&symbols, elf_file_debug_bias(it->file, source), &it->marks);
	span_list_order(&it->marks);
}

struct error *disassembler_new(struct elf_file *file, const struct debug_search *search,
			       enum x86_syntax syntax, struct disassembler **disassembler)
{
	static const struct {
		uint16_t machine;
		cs_arch arch;
		cs_mode mode;
	} machines[] = {
		{ EM_X86_64, CS_ARCH_X86, CS_MODE_64 },
		{ EM_386, CS_ARCH_X86, CS_MODE_32 },
		{ EM_ARM, CS_ARCH_ARM, CS_MODE_ARM },
		{ EM_AARCH64, CS_ARCH_ARM64, CS_MODE_ARM },
	};
	owned(disassembler) it = xcalloc(1, sizeof(*it));
	size_t row = 0;

	while (row < ARRAY_SIZE(machines) && machines[row].machine != file->header.e_machine)
		row++;
	TRY(load_capstone(&it->call));
	if (row == ARRAY_SIZE(machines) ||
	    it->call.cs_open(machines[row].arch, machines[row].mode, &it->handle) != CS_ERR_OK)
		return error_set_cause(error_new("cannot disassemble %s", file->path),
				       "its instruction set is not supported");
	it->file = file;
	it->arch = machines[row].arch;
	it->call.cs_option(it->handle, CS_OPT_DETAIL, CS_OPT_ON);
	if (it->arch == CS_ARCH_X86 && syntax == SYNTAX_ATT)
		it->call.cs_option(it->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
	if (!(it->decoded = it->call.cs_malloc(it->handle)))
		die_out_of_memory();
	if (it->arch != CS_ARCH_X86)
		read_marks(it, file);
	if (it->arch != CS_ARCH_X86 && !it->marks.count)
		read_marks(it, elf_file_debug(file, search));
	*disassembler = take(it);
	return NULL;
}

void disassembler_free(struct disassembler *disassembler)
{
	if (!disassembler)
		return;
	if (disassembler->decoded) {
		disassembler->call.cs_free(disassembler->decoded, 1);
		disassembler->call.cs_close(&disassembler->handle);
	}
	span_list_clear(&disassembler->marks);
	free(disassembler);
}

/* For a stripped file. Most ARM instructions have the condition "always" in their top bits. */
static enum content guess_content(const struct disassembler *it, const struct code_range *range,
				  struct cursor code)
{
	size_t words = code.left / 4;
	size_t unconditional = 0;
	uint64_t address_bits = range->vaddr;

	if (it->arch != CS_ARCH_ARM)
		return CONTENT_CODE;
	for (size_t i = 0; i < range->start_count; i++)
		address_bits |= range->starts[i];
	for (size_t i = 0; i < words; i++)
		unconditional += cursor_u32(&code) >> 28 == 0xe;
	return address_bits % 4 || 2 * unconditional < words ? CONTENT_THUMB : CONTENT_ARM;
}

static bool is_branch(const cs_detail *detail)
{
	for (size_t i = 0; i < detail->groups_count; i++)
		if (detail->groups[i] == CS_GRP_JUMP || detail->groups[i] == CS_GRP_CALL ||
		    detail->groups[i] == CS_GRP_BRANCH_RELATIVE)
			return true;
	return false;
}

static bool find_x86_target(const cs_insn *decoded, uint64_t *target)
{
	for (size_t i = 0; i < decoded->detail->x86.op_count; i++) {
		const cs_x86_op *operand = &decoded->detail->x86.operands[i];

		if (operand->type == X86_OP_IMM && is_branch(decoded->detail))
			*target = (uint64_t)operand->imm;
		else if (operand->type == X86_OP_MEM && operand->mem.base == X86_REG_RIP)
			*target = decoded->address + decoded->size + (uint64_t)operand->mem.disp;
		else
			continue;
		return true;
	}
	return false;
}

static bool find_target(cs_arch arch, const cs_insn *decoded, uint64_t *target)
{
	const cs_arm *arm = &decoded->detail->arm;
	const cs_arm64 *arm64 = &decoded->detail->arm64;

	if (arch == CS_ARCH_X86)
		return find_x86_target(decoded, target);
	if (!is_branch(decoded->detail))
		return false;
	if (arch == CS_ARCH_ARM && arm->op_count &&
	    arm->operands[arm->op_count - 1].type == ARM_OP_IMM)
		*target = (uint32_t)arm->operands[arm->op_count - 1].imm;
	else if (arch == CS_ARCH_ARM64 && arm64->op_count &&
		 (int)arm64->operands[arm64->op_count - 1].type == ARM64_OP_IMM)
		*target = (uint64_t)arm64->operands[arm64->op_count - 1].imm;
	else
		return false;
	return true;
}

static bool decode(struct disassembler *it, struct cursor code, struct disassembled *out)
{
	const cs_insn *decoded = it->decoded;
	uint64_t vaddr = out->vaddr;

	if (!it->call.cs_disasm_iter(it->handle, &code.next, &code.left, &vaddr, it->decoded))
		return false;
	out->size = decoded->size;
	out->has_target = find_target(it->arch, decoded, &out->target);
	snprintf(out->text, sizeof(out->text), "%-*.31s%s%.80s", *decoded->op_str ? 6 : 0,
		 decoded->mnemonic, *decoded->op_str ? " " : "", decoded->op_str);
	return true;
}

/* Capstone does not know the newest instructions; their sizes keep what follows them in step. */
static size_t undecoded_size(const struct disassembler *it, enum content content,
			     struct cursor code)
{
	const uint16_t first_wide_thumb = 0xe800;

	if (it->arch == CS_ARCH_X86)
		return x86_instruction_size(code, it->file->header.e_machine == EM_386 ? 4 : 8);
	return content == CONTENT_THUMB && cursor_u16(&code) < first_wide_thumb ? 2 : 4;
}

static void describe_data(const struct disassembler *it, enum content content, struct cursor code,
			  struct disassembled *out)
{
	scoped(buffer) text = { 0 };

	out->size = (uint32_t)MIN(undecoded_size(it, content, code), code.left);
	code.order = it->file->order;
	if (it->arch != CS_ARCH_X86 && content != CONTENT_THUMB && out->size == 4)
		buffer_printf(&text, "%s  0x%08" PRIx32,
			      content == CONTENT_DATA ? ".word" : ".inst", cursor_u32(&code));
	else
		for (size_t i = 0; i < out->size; i++)
			buffer_printf(&text, "%s0x%02x", i ? "," : ".byte  ", cursor_u8(&code));
	snprintf(out->text, sizeof(out->text), "%s", buffer_text(&text));
}

bool disassemble(struct disassembler *it, const struct code_range *range,
		 struct disassembly *disassembly)
{
	scoped(buffer) bytes = { 0 };

	if (!elf_file_read_code(it->file, range->vaddr, range->size, &bytes))
		return false;

	struct cursor code = cursor_over(bytes.bytes, bytes.size, ORDER_LITTLE);
	enum content guess = guess_content(it, range, code);

	for (size_t next_start = 0; code.left;) {
		uint64_t vaddr = range->vaddr + (bytes.size - code.left);
		const struct span *mark = span_list_below(&it->marks, vaddr);
		enum content content = mark ? mark->row : guess;
		struct disassembled *out = vector_push(disassembly, { .vaddr = vaddr });
		struct cursor room = code;

		/* An instruction that would span a known start is no instruction. */
		while (next_start < range->start_count && range->starts[next_start] <= vaddr)
			next_start++;
		if (next_start < range->start_count)
			room.left = MIN(room.left, range->starts[next_start] - vaddr);
		room.left = MIN(room.left, MAX(span_list_next_start(&it->marks, vaddr) - vaddr, 1));
		if (it->arch == CS_ARCH_ARM)
			it->call.cs_option(it->handle, CS_OPT_MODE,
					   content == CONTENT_THUMB ? CS_MODE_THUMB : CS_MODE_ARM);
		if (content == CONTENT_DATA || !decode(it, room, out))
			describe_data(it, content, room, out);
		cursor_bytes(&code, out->size);
	}
	return true;
}

#else

struct error *disassembler_check(void)
{
	return error_set_remedy(error_set_cause(error_new("cannot show assembly"),
						"xperf was built without Capstone"),
				"run 'make deps', and build it again");
}

struct error *disassembler_new(struct elf_file *file, const struct debug_search *search,
			       enum x86_syntax syntax, struct disassembler **disassembler)
{
	(void)file, (void)search, (void)syntax, (void)disassembler;
	return disassembler_check();
}

void disassembler_free(struct disassembler *disassembler)
{
	(void)disassembler;
}

bool disassemble(struct disassembler *disassembler, const struct code_range *range,
		 struct disassembly *disassembly)
{
	(void)disassembler, (void)range, (void)disassembly;
	return false;
}

#endif
