/* Compiled frames have a fixed size, and use rbp for data. Interpreted frames are linked by rbp.
 * Interrupted code may be between the two, so each way to its caller that the code allows is tried,
 * and one is believed only if the caller's own frame is found where it leads. */
#include "frames.h"

#include "x86.h"

/* An interpreted frame's slots, in bytes from rbp. */
enum {
	SLOT_CALLER_SP = -1 * VM_WORD,
	SLOT_METHOD = -3 * VM_WORD,
	SLOT_BYTECODE = -8 * VM_WORD,
};

enum {
	CALL_STUB_RBX = -7 * VM_WORD, /* r12 to r15 are saved below it */
	STACK_ALIGNMENT = 16, /* of compiled frames */
	LARGEST_DISTANCE = 1 << 24,
	MOST_ADAPTED_BYTES = 1 << 20 /* the arguments and locals between a frame and its caller */
};

struct step {
	struct vm *vm;
	const struct generated_frame *frame;
	struct java_frame *found;
	uint64_t sp;
	uint64_t fp; /* 0 if unknown */
};

/* One way to a caller. */
struct way {
	uint64_t return_slot; /* 0 if the return address is in `return_register` */
	unsigned return_register;
	uint64_t fp_slot; /* 0 if rbp is still the caller's */
	uint64_t sp;
};

/* 0 if unknown. */
static uint64_t register_value(const struct step *step, unsigned number)
{
	return step->frame->known_registers >> number & 1 ? step->frame->registers[number] : 0;
}

/* 0 outside the copy. */
static uint64_t stack_word(const struct step *step, uint64_t address)
{
	struct cursor word = cursor_from(step->frame->stack, address - step->frame->stack_address);

	return cursor_u64(&word);
}

static bool is_past_copy(const struct step *step, uint64_t address)
{
	uint64_t offset = address - step->frame->stack_address;

	return offset < LARGEST_DISTANCE && offset + VM_WORD > step->frame->stack.left;
}

static uint64_t return_address(const struct step *step, struct way way)
{
	return way.return_slot ? stack_word(step, way.return_slot)
			       : register_value(step, way.return_register);
}

static struct way way_by_depth(const struct step *step, int64_t depth, bool has_saved_fp)
{
	uint64_t slot = step->sp + (uint64_t)depth;

	return (struct way){ .return_slot = slot,
			     .fp_slot = has_saved_fp ? slot - VM_WORD : 0,
			     .sp = slot + VM_WORD };
}

static struct way way_by_size(const struct step *step, uint32_t frame_bytes)
{
	return way_by_depth(step, (int64_t)frame_bytes - VM_WORD, true);
}

static struct way way_by_link(const struct step *step)
{
	return way_by_depth(step, (int64_t)(step->fp - step->sp + VM_WORD), true);
}

static bool is_bytecode_of(const struct java_method *method, uint64_t address)
{
	return address - method->bytecodes < method->bytecode_count;
}

/* The frame's pointer into the bytecodes shows that the method is still the one that it was. */
static const struct java_method *interpreted_method(const struct step *step, uint64_t fp)
{
	uint64_t bytecode = stack_word(step, fp + SLOT_BYTECODE);
	const struct java_method *method = java_methods_find(
		&step->vm->methods, stack_word(step, fp + SLOT_METHOD), step->vm->time_ns);

	if (!method || is_bytecode_of(method, bytecode))
		return method;
	return !method->bytecode_count && (!bytecode || bytecode == method->bytecodes) ? method
										       : NULL;
}

static bool is_linked_frame(uint64_t fp, uint64_t sp)
{
	return fp >= sp && fp - sp < LARGEST_DISTANCE && fp % VM_WORD == 0;
}

/* Whether it leads to a call, in a frame that is where it should be. */
static bool leads_to_caller(const struct step *step, struct way way)
{
	uint64_t address = return_address(step, way);
	uint64_t fp = way.fp_slot ? stack_word(step, way.fp_slot) : step->fp;
	const struct blob *caller = address ? vm_blob_returned_to(step->vm, address) : NULL;

	if (!caller || way.sp < step->sp || way.sp - step->sp >= LARGEST_DISTANCE)
		return false;
	if (caller->kind == BLOB_INTERPRETER)
		return is_linked_frame(fp, way.sp) &&
		       (is_past_copy(step, fp) || interpreted_method(step, fp));
	if (!blob_is_nmethod(caller))
		return address != step->vm->call_stub_return || is_linked_frame(fp, way.sp);

	uint64_t next_slot = way.sp + caller->frame_bytes - VM_WORD;

	return way.sp % STACK_ALIGNMENT == 0 &&
	       (is_past_copy(step, next_slot) ||
		vm_blob_returned_to(step->vm, stack_word(step, next_slot)));
}

/* The rule is relative to rsp, since the values of the other registers have been put in. */
static bool follow(const struct step *step, struct way way, struct unwind_rule *rule)
{
	if (way.sp - step->sp >= LARGEST_DISTANCE)
		return false;
	rule->kind = RULE_CALL;
	rule->cfa = (struct unwind_value){ .base = RSP, .offset = (int32_t)(way.sp - step->sp) };
	rule->return_address = way.return_slot
				       ? unwind_slot(RSP, (int32_t)(way.return_slot - step->sp))
				       : (struct unwind_value){ .base = way.return_register };
	if (way.fp_slot)
		unwind_rule_save(rule, RBP, unwind_slot(RSP, (int32_t)(way.fp_slot - step->sp)));
	return true;
}

/* For a way that is certain if the frame is what it seems. The unwinder finds the copy's end. */
static bool follow_sure(const struct step *step, struct way way, struct unwind_rule *rule)
{
	return (is_past_copy(step, way.return_slot) ||
		vm_blob_returned_to(step->vm, return_address(step, way))) &&
	       follow(step, way, rule);
}

static bool follow_checked(const struct step *step, struct way way, struct unwind_rule *rule)
{
	return leads_to_caller(step, way) && follow(step, way, rule);
}

/* Follows one of two ways, unless both lead to callers and those differ. */
static bool follow_either(const struct step *step, struct way first, struct way second,
			  struct unwind_rule *rule)
{
	if (!leads_to_caller(step, first))
		return follow_checked(step, second, rule);
	if (leads_to_caller(step, second)) {
		uint64_t address = return_address(step, first);
		const struct blob *caller = vm_blob_returned_to(step->vm, address);

		if (!caller || address != return_address(step, second) ||
		    (blob_is_nmethod(caller) && first.sp != second.sp))
			return false;
	}
	return follow(step, first, rule);
}

static struct way way_by_state(const struct step *step, struct frame_state state)
{
	return state.shape == SHAPE_LINKED
		       ? way_by_link(step)
		       : way_by_depth(step, state.depth, state.shape == SHAPE_SAVED);
}

static bool leave_interrupted_nmethod(const struct step *step, struct unwind_rule *rule)
{
	const struct blob *blob = step->found->blob;
	uint64_t pc = step->frame->ip;
	struct way bare = way_by_depth(step, 0, false);

	if (!blob->frame_bytes || pc <= blob->entry || pc >= blob->stubs)
		return follow_checked(step, bare, rule);

	struct frame_state state = x86_frame_state(blob, pc);

	if (state.shape != SHAPE_UNKNOWN)
		return follow_sure(step, way_by_state(step, state), rule);
	if (step->sp % STACK_ALIGNMENT == 0)
		return follow_sure(step, way_by_size(step, blob->frame_bytes), rule);
	/* Either it has no frame, or it has pushed a word. */
	return follow_either(step, bare, way_by_size(step, blob->frame_bytes + VM_WORD), rule);
}

static bool leave_nmethod(const struct step *step, struct unwind_rule *rule)
{
	struct java_frame *found = step->found;
	const struct blob *blob = found->blob;

	if (found->is_interrupted)
		return leave_interrupted_nmethod(step, rule);
	if (!found->pc) {
		uint64_t original =
			stack_word(step, step->sp + (uint64_t)(int64_t)blob->original_pc_offset);

		if (!blob_place_at(blob, original))
			return false;
		found->pc = original;
	}
	if (!blob->frame_bytes)
		return false;
	/* A wrapper saves its result below its frame while it calls the VM. */
	if (blob->kind == BLOB_NATIVE_WRAPPER && step->fp - step->sp < blob->frame_bytes + KIB &&
	    follow_sure(step, way_by_link(step), rule))
		return true;
	return follow_sure(step, way_by_size(step, blob->frame_bytes), rule);
}

/* A method's entry gets the method in rbx and its caller's rsp in r13. It holds the return address
 * in rax while it pushes the locals. */
static bool leave_method_entry(const struct step *step, const struct method_entry *entry,
			       struct unwind_rule *rule)
{
	struct way on_top = { .return_slot = step->sp, .sp = register_value(step, R13) };
	struct way in_rax = { .return_register = RAX, .sp = on_top.sp };

	if (!follow_either(step, in_rax, on_top, rule))
		return false;
	if (entry->linked)
		step->found->method = java_methods_find(
			&step->vm->methods, register_value(step, RBX), step->vm->time_ns);
	return true;
}

static bool leave_unfinished_frame(const struct step *step, struct unwind_rule *rule)
{
	struct way way = way_by_link(step);
	uint64_t method = step->sp <= step->fp + SLOT_METHOD
				  ? stack_word(step, step->fp + SLOT_METHOD)
				  : register_value(step, RBX);

	way.sp = step->sp < step->fp ? stack_word(step, step->fp + SLOT_CALLER_SP)
				     : register_value(step, R13);
	if (!follow_checked(step, way, rule))
		return false;
	step->found->method = java_methods_find(&step->vm->methods, method, step->vm->time_ns);
	return true;
}

static bool leave_interpreted_frame(const struct step *step, bool is_innermost,
				    struct unwind_rule *rule)
{
	struct way way = way_by_link(step);

	if (!is_linked_frame(step->fp, step->sp))
		return false;
	if (is_past_copy(step, way.return_slot))
		return follow(step, way, rule);

	const struct java_method *method = step->found->method = interpreted_method(step, step->fp);
	uint64_t bytecode = register_value(step, R13);

	/* The frame's own pointer is brought up to date only for calls. */
	if (method && (!is_innermost || !is_bytecode_of(method, bytecode)))
		bytecode = stack_word(step, step->fp + SLOT_BYTECODE);
	if (method)
		step->found->bytecode_index = (uint32_t)(bytecode - method->bytecodes);
	way.sp = stack_word(step, step->fp + SLOT_CALLER_SP);
	/* With no method to vouch for it, rbp may be anything if the code was interrupted. */
	return (method || !step->found->is_interrupted) && way.sp - step->fp < MOST_ADAPTED_BYTES &&
	       follow_sure(step, way, rule);
}

static bool leave_interpreter(const struct step *step, bool is_innermost, struct unwind_rule *rule)
{
	const struct blob *blob = step->found->blob;
	uint64_t pc = step->frame->ip;
	struct interpreter_exit exit;

	if (!step->found->is_interrupted)
		return leave_interpreted_frame(step, is_innermost, rule);
	if (x86_find_interpreter_exit(blob, pc, &exit))
		return follow_checked(step,
				      (struct way){ .return_slot = exit.has_popped ? 0 : step->sp,
						    .return_register = exit.return_register,
						    .sp = register_value(step, exit.sp_register) },
				      rule);

	const struct method_entry *entry = vm_method_entry_at(step->vm, blob, pc);

	if (!step->vm->entries.count)
		return false;
	if (entry && (!entry->linked || pc < entry->linked))
		return leave_method_entry(step, entry, rule);
	if (entry && step->sp > step->fp + SLOT_BYTECODE)
		return leave_unfinished_frame(step, rule);
	return leave_interpreted_frame(step, is_innermost, rule);
}

/* An adapter moves the return address by way of rax. On the way to the interpreter, it leaves the
 * caller's rsp in r13. */
static bool leave_adapter(const struct step *step, struct unwind_rule *rule)
{
	struct way bare = way_by_depth(step, 0, false);
	struct way moved = { .return_slot = step->sp, .sp = register_value(step, R13) };
	struct way in_rax = { .return_register = RAX, .sp = step->sp };
	struct way both = { .return_register = RAX, .sp = moved.sp };

	if (leads_to_caller(step, in_rax) || leads_to_caller(step, both))
		return follow_either(step, in_rax, both, rule);
	return follow_either(step, bare, moved, rule);
}

/* If a stub keeps no frame, rbp may lead to a caller further out. But that one called a method. */
static bool was_called_as_stub(const struct step *step, struct way way)
{
	uint64_t address = return_address(step, way), target;
	const struct blob *caller = address ? vm_blob_returned_to(step->vm, address) : NULL;

	return caller && address != step->vm->call_stub_return &&
	       x86_follows_call(caller, address, &target) &&
	       (!target || blob_holds(step->found->blob, target));
}

static bool leave_call_stub(const struct step *step, struct unwind_rule *rule)
{
	int32_t saved = (int32_t)(step->fp - step->sp + CALL_STUB_RBX);

	if (!is_linked_frame(step->fp, step->sp) || !follow(step, way_by_link(step), rule))
		return false;
	unwind_rule_save(rule, RBX, unwind_slot(RSP, saved));
	for (int i = 0; i < 4; i++)
		unwind_rule_save(rule, R12 + i, unwind_slot(RSP, saved - (i + 1) * VM_WORD));
	return true;
}

static bool leave_stub(const struct step *step, struct unwind_rule *rule)
{
	const struct blob *blob = step->found->blob;
	struct way linked = way_by_link(step);

	if (step->found->is_interrupted) {
		struct frame_state state = x86_frame_state(blob, step->frame->ip);
		struct way way = way_by_state(step, state);

		/* The VM's own code calls some stubs, and the unwinder checks such a caller. */
		if (state.shape != SHAPE_UNKNOWN)
			return code_cache_find(&step->vm->code, return_address(step, way),
					       step->vm->time_ns, false)
				       ? follow_checked(step, way, rule)
				       : follow(step, way, rule);
	} else if (step->frame->ip + 1 == step->vm->call_stub_return) {
		return leave_call_stub(step, rule);
	} else if (blob->frame_bytes &&
		   follow_checked(step, way_by_size(step, blob->frame_bytes), rule)) {
		return true;
	}
	/* The stub of a method's entry barrier pushes -1 before it links its frame. */
	if (stack_word(step, linked.return_slot) == UINT64_MAX) {
		linked.return_slot += VM_WORD;
		linked.sp += VM_WORD;
	}
	if (was_called_as_stub(step, linked) && follow_checked(step, linked, rule))
		return true;

	struct way sized = blob->frame_bytes && step->sp % STACK_ALIGNMENT == 0
				   ? way_by_size(step, blob->frame_bytes)
				   : way_by_depth(step, 0, false);

	return is_past_copy(step, sized.return_slot)
		       ? follow(step, sized, rule)
		       : was_called_as_stub(step, sized) && follow_checked(step, sized, rule);
}

struct java_frame java_frame_at(struct vm *vm, uint64_t ip, bool is_interrupted)
{
	struct blob *blob = is_interrupted ? vm_blob_at(vm, ip) : vm_blob_returned_to(vm, ip + 1);
	uint64_t pc = ip + !is_interrupted;

	/* Such stubs and handlers are no part of the method. */
	if (blob && blob_is_nmethod(blob) && pc >= blob->stubs &&
	    (is_interrupted || pc == blob->deopt_handlers[0] || pc == blob->deopt_handlers[1]))
		pc = 0;
	return (struct java_frame){ .ip = ip,
				    .blob = blob,
				    .is_interrupted = is_interrupted,
				    .pc = pc,
				    .bytecode_index = UINT32_MAX };
}

static bool leave(const struct step *step, bool is_innermost, struct unwind_rule *rule)
{
	switch (step->found->blob->kind) {
	case BLOB_COMPILED:
	case BLOB_NATIVE_WRAPPER:
		return leave_nmethod(step, rule);
	case BLOB_INTERPRETER:
		return leave_interpreter(step, is_innermost, rule);
	case BLOB_DISPATCH:
		return follow_sure(step, way_by_depth(step, 0, false), rule);
	case BLOB_ADAPTER:
		return step->found->is_interrupted && leave_adapter(step, rule);
	default:
		return leave_stub(step, rule);
	}
}

struct java_frame java_frame_unwind(struct vm *vm, const struct generated_frame *frame,
				    bool is_innermost, struct unwind_rule *rule)
{
	struct java_frame found = java_frame_at(vm, frame->ip, frame->is_interrupted);
	struct step step = { .vm = vm, .frame = frame, .found = &found };

	step.sp = found.sp = register_value(&step, RSP);
	step.fp = register_value(&step, RBP);
	if (found.blob && leave(&step, is_innermost, rule))
		return found;
	rule->kind = RULE_SWITCH;
	/* Nothing bears out that code which was first seen later was already there. */
	if (found.blob && blob_is_nmethod(found.blob) && found.blob->seen.first_ns > vm->time_ns)
		found.blob = NULL;
	return found;
}
