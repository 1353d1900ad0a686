#include "unwind_cfi.h"

#include <dwarf.h>

#include "xperf/base/alloc.h"

#define CONSTANT UINT8_MAX /* as a base */

/* Reduces an expression to an unwind_value. A PLT's expression also computes with the low bits of
 * the program counter, which are known. */
struct evaluation {
	const struct register_roles *roles;
	uint64_t vaddr;
	size_t depth;
	struct unwind_value stack[8];
};

static bool push(struct evaluation *it, uint64_t base, uint64_t offset)
{
	if (it->depth == ARRAY_SIZE(it->stack) || (int64_t)offset != (int32_t)offset)
		return false;
	it->stack[it->depth++] = (struct unwind_value){ .base = base, .offset = (int32_t)offset };
	return true;
}

static bool push_register(struct evaluation *it, uint64_t number, uint64_t offset)
{
	if (number == it->roles->pc)
		return push(it, CONSTANT, (it->vaddr + offset) & 0xfff);
	return number < it->roles->count && push(it, number, offset);
}

static bool add(struct unwind_value *value, int64_t amount)
{
	return value->loads ? !__builtin_add_overflow(value->addend, amount, &value->addend)
			    : !__builtin_add_overflow(value->offset, amount, &value->offset);
}

static bool combine(struct evaluation *it, unsigned operation)
{
	if (it->depth < 2 || it->stack[it->depth - 1].base != CONSTANT)
		return false;
	int32_t right = it->stack[--it->depth].offset;
	struct unwind_value *left = &it->stack[it->depth - 1];

	if (operation == DW_OP_plus || operation == DW_OP_minus)
		return add(left, operation == DW_OP_plus ? right : -(int64_t)right);
	if (left->base != CONSTANT)
		return false;
	if (operation == DW_OP_and)
		left->offset &= right;
	else if (operation == DW_OP_ge)
		left->offset = left->offset >= right;
	else if (operation == DW_OP_shl && right >= 0 && right < 16)
		left->offset = (int32_t)((uint32_t)left->offset << right);
	else
		return false;
	return true;
}

static bool dereference(struct evaluation *it)
{
	if (!it->depth || it->stack[it->depth - 1].loads ||
	    it->stack[it->depth - 1].base == CONSTANT)
		return false;
	it->stack[it->depth - 1].loads = true;
	return true;
}

static bool execute(struct evaluation *it, const Dwarf_Op *op)
{
	if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
		return push(it, CONSTANT, op->atom - DW_OP_lit0);
	if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
		return push_register(it, op->atom - DW_OP_breg0, op->number);
	if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
		return push(it, CONSTANT, op->number);
	switch (op->atom) {
	case DW_OP_bregx:
		return push_register(it, op->number, op->number2);
	case DW_OP_regx:
		return push_register(it, op->number, 0);
	case DW_OP_call_frame_cfa:
		return push(it, UNWIND_CFA, 0);
	case DW_OP_plus_uconst:
		return it->depth && add(&it->stack[it->depth - 1], (int64_t)op->number);
	case DW_OP_deref:
		return dereference(it);
	case DW_OP_stack_value:
		return true;
	default:
		return combine(it, op->atom);
	}
}

static bool evaluate(struct evaluation *it, const Dwarf_Op *ops, size_t count, bool is_location,
		     struct unwind_value *value)
{
	it->depth = 0;
	for (size_t i = 0; i < count; i++)
		if (!execute(it, &ops[i]))
			return false;
	if (!it->depth || it->stack[it->depth - 1].base == CONSTANT)
		return false;
	if (is_location && ops[count - 1].atom != DW_OP_stack_value &&
	    ops[count - 1].atom != DW_OP_regx && !dereference(it))
		return false;
	*value = it->stack[it->depth - 1];
	return true;
}

static bool convert(Dwarf_Frame *frame, struct evaluation *it, struct unwind_rule *rule)
{
	const struct register_roles *roles = it->roles;
	bool is_signal = false;
	Dwarf_Addr end = 0;
	int link = dwarf_frame_info(frame, NULL, &end, &is_signal);
	Dwarf_Op storage[3], *ops;
	size_t count;

	if (link < 0 || link >= roles->count ||
	    dwarf_frame_register(frame, link, storage, &ops, &count))
		return false;
	rule->ends_here = end == it->vaddr + 1;
	if (!count && ops) { /* undefined, as opposed to unchanged */
		rule->kind = RULE_ROOT;
		return true;
	}
	rule->kind = is_signal ? RULE_SIGNAL : RULE_CALL;
	rule->return_address.base = link;
	if (count ? !evaluate(it, ops, count, true, &rule->return_address) : link == roles->pc)
		return false;
	if (dwarf_frame_cfa(frame, &ops, &count) || !evaluate(it, ops, count, false, &rule->cfa) ||
	    rule->cfa.base == UNWIND_CFA)
		return false;

	for (int i = 0; i < roles->count; i++) {
		struct unwind_value value;

		if (i == link || i == roles->pc ||
		    dwarf_frame_register(frame, i, storage, &ops, &count) ||
		    !evaluate(it, ops, count, true, &value))
			continue;
		if (i != roles->sp || value.base != UNWIND_CFA || value.loads || value.offset)
			unwind_rule_save(rule, i, value);
	}
	return true;
}

bool unwind_rule_from_cfi(Dwarf_CFI *cfi, const struct register_roles *roles, uint64_t vaddr,
			  struct unwind_rule *rule)
{
	autofree Dwarf_Frame *frame = NULL;
	struct evaluation evaluation = { .roles = roles, .vaddr = vaddr };
	struct unwind_rule found = { 0 };

	if (!cfi || dwarf_cfi_addrframe(cfi, vaddr, &frame) || !convert(frame, &evaluation, &found))
		return false;
	*rule = found;
	return true;
}
