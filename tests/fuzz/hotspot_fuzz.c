/* A JVM's memory, followed by a thread's registers and stack. */
#include "../../src/collect/runtime/hotspot/x86.h"
#include "fuzz/fuzz.h"
#include "support/toy_jvm.h"
#include "xperf/base/buffer.h"
#include "xperf/base/clock.h"

enum {
	REGISTER_COUNT = 17,
	PC = 16,
	STACK = 0x7000
};

void fuzz_seeds(void)
{
	static const uint64_t places[] = { TOY_CODE + 1, TOY_RETURN, TOY_INTERPRETER };
	autofree struct toy_jvm *toy = xmalloc(sizeof(*toy));

	toy_jvm_build(toy);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		uint64_t words[REGISTER_COUNT + 16] = {
			[RSP] = STACK,
			[RBP] = STACK + 64,
			[PC] = places[i],
			[REGISTER_COUNT] = TOY_OUTER_BYTECODES,
			[REGISTER_COUNT + 5] = i < 2 ? TOY_INTERPRETER : TOY_OUTER,
			[REGISTER_COUNT + 7] = STACK + 80,
			[REGISTER_COUNT + 9] = TOY_RETURN,
		};
		scoped(buffer) seed = { 0 };

		buffer_put(&seed, toy->bytes, sizeof(toy->bytes));
		for (size_t j = 0; j < ARRAY_SIZE(words); j++)
			buffer_put_le(&seed, words[j], VM_WORD);
		fuzz_seed(seed.bytes, seed.size);
	}
}

static void read_frame(struct vm *vm, const struct generated_frame *frame)
{
	struct unwind_rule rule = { 0 };
	struct java_calls calls;

	vm_begin_sample(vm, clock_monotonic_ns());

	struct java_frame found = java_frame_unwind(vm, frame, true, &rule);

	fuzz_require(rule.kind == RULE_SWITCH || (rule.kind == RULE_CALL && rule.cfa.offset >= 0));
	if (!java_frame_methods(vm, &found, &calls))
		return;
	fuzz_require(vm_code_name(vm, found.blob, found.ip) && calls.count <= MOST_SCOPES);
	for (size_t i = 0; i < calls.count; i++)
		fuzz_require(strchr(calls.items[i].method->name, '.') &&
			     calls.items[i].line <= UINT16_MAX);
}

void fuzz_one(struct cursor input)
{
	autofree struct toy_jvm *toy = xcalloc(1, sizeof(*toy));
	const uint8_t *memory = cursor_bytes(&input, sizeof(toy->bytes));
	uint64_t registers[REGISTER_COUNT];

	if (!memory)
		return;
	memcpy(toy->bytes, memory, sizeof(toy->bytes));
	for (size_t i = 0; i < REGISTER_COUNT; i++)
		registers[i] = cursor_u64(&input);

	struct vm *vm = toy_jvm_open(toy);

	/* Each way of stopping is tried while the VM lives, and again after it has ended. */
	for (int i = 0; vm && i < 4; i++) {
		toy->has_ended = i >= 2;
		read_frame(vm, &(struct generated_frame){ .ip = registers[PC] - i % 2,
							  .is_interrupted = i % 2 == 0,
							  .registers = registers,
							  .known_registers = UINT64_MAX,
							  .stack_address = registers[RSP],
							  .stack = input });
		code_cache_check_some(&vm->code);
	}
	vm_free(vm);
}
