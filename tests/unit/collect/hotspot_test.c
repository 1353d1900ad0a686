/* Reading a JVM: its frames, and for which moments a name may be believed. */
#include "../../../src/collect/runtime/hotspot/x86.h"
#include "support/test.h"
#include "support/toy_jvm.h"
#include "xperf/base/buffer.h"
#include "xperf/base/clock.h"

#define STACK 0x7000
#define STACK_WORDS 12

static struct toy_jvm toy;
static struct vm *vm;

static int start_vm(void **state)
{
	(void)state;
	toy_jvm_build(&toy);
	vm = toy_jvm_open(&toy);
	return !vm;
}

static int end_vm(void **state)
{
	(void)state;
	vm_free(vm);
	return 0;
}

/* Later than every earlier reading of the clock, and earlier than every later one. */
static uint64_t moment(void)
{
	uint64_t before = clock_monotonic_ns(), now;

	while ((now = clock_monotonic_ns()) == before)
		continue;
	while (clock_monotonic_ns() == now)
		continue;
	return now;
}

static char *describe(const struct java_frame *frame)
{
	struct buffer text = { 0 };
	struct java_calls calls;

	if (!java_frame_methods(vm, frame, &calls))
		return xstrdup("");
	for (size_t i = 0; i < calls.count; i++)
		buffer_printf(&text, "%s:%u ", calls.items[i].method->name, calls.items[i].line);
	return buffer_take_text(&text);
}

static void assert_call_named(uint64_t time_ns, const char *expected)
{
	vm_begin_sample(vm, time_ns);

	struct java_frame frame = java_frame_at(vm, TOY_RETURN - 1, false);
	autofree char *found = describe(&frame);

	assert_string_equal(found, expected);
}

#define BOTH "demo.Toy.outer:10 demo.Toy.inner:21 "
#define OUTER "demo.Toy.outer:0 "

static void frames_lead_to_their_callers_or_are_cut(void **state)
{
	static const struct {
		const char *name;
		uint64_t ip;
		bool is_interrupted;
		uint64_t stack[STACK_WORDS];
		int caller_sp; /* above the frame's; 0 if the stack is cut */
		const char *methods;
	} cases[] = {
		{ "at a call", TOY_RETURN - 1, false, { [5] = TOY_INTERPRETER }, 48, BOTH },
		{ "after the push", TOY_CODE + 1, true, { [1] = TOY_INTERPRETER }, 16, OUTER },
		{ "at the pop", TOY_CODE + 14, true, { [1] = TOY_INTERPRETER }, 16, OUTER },
		{ "at the return", TOY_CODE + 15, true, { TOY_INTERPRETER }, 8, OUTER },
		{ "before the call", TOY_CODE + 5, true, { [5] = TOY_INTERPRETER }, 48, OUTER },
		{ "deoptimised",
		  TOY_DEOPT_HANDLER - 1,
		  false,
		  { [1] = TOY_RETURN, [5] = TOY_INTERPRETER },
		  48,
		  BOTH },
		{ "returning to no call", TOY_RETURN - 1, false, { [5] = TOY_CODE + 14 }, 0, BOTH },
		{ "interpreted",
		  TOY_INTERPRETER,
		  true,
		  { TOY_OUTER_BYTECODES + 5, [5] = TOY_OUTER, [7] = STACK + 96, [9] = TOY_RETURN },
		  96,
		  "demo.Toy.outer:11 " },
		{ "another method's bytecode",
		  TOY_INTERPRETER,
		  true,
		  { TOY_OUTER_BYTECODES + 8, [5] = TOY_OUTER, [7] = STACK + 96, [9] = TOY_RETURN },
		  0,
		  "" },
	};
	const uint64_t registers[UNWIND_REGISTER_LIMIT] = { [RSP] = STACK, [RBP] = STACK + 64 };

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct generated_frame frame = {
			.ip = cases[i].ip,
			.is_interrupted = cases[i].is_interrupted,
			.registers = registers,
			.known_registers = 1U << RSP | 1U << RBP,
			.stack_address = STACK,
			.stack = cursor_over(cases[i].stack, sizeof(cases[i].stack), ORDER_HOST),
		};
		struct unwind_rule rule = { 0 };

		vm_begin_sample(vm, moment());

		struct java_frame found = java_frame_unwind(vm, &frame, true, &rule);
		autofree char *methods = describe(&found);
		int caller_sp = rule.kind == RULE_CALL ? rule.cfa.offset : 0;

		if (caller_sp != cases[i].caller_sp || strcmp(methods, cases[i].methods) != 0)
			fail_msg("%s: %d, '%s'", cases[i].name, caller_sp, methods);
	}
}

static void replace_method(void)
{
	toy_jvm_put(&toy, TOY_COMPILE_ID, 2, 4);
	toy_jvm_put(&toy, TOY_OUTER_NAME, 'r', 1);
}

static void a_sample_between_two_methods_gets_neither(void **state)
{
	(void)state;
	assert_call_named(moment(), BOTH);

	uint64_t between = moment();

	replace_method();
	assert_call_named(between, "");
	assert_call_named(moment(), "demo.Toy.ruter:10 demo.Toy.inner:21 ");
}

static void code_first_seen_after_classes_were_unloaded_is_not_believed(void **state)
{
	uint64_t before = moment();

	(void)state;
	replace_method();
	toy_jvm_put(&toy, TOY_UNLOADED_CLASSES, 1, 4);
	assert_call_named(before, "");
}

static void code_that_stays_is_believed_while_classes_are_unloaded(void **state)
{
	(void)state;
	assert_call_named(moment(), BOTH);

	uint64_t before = moment();

	toy_jvm_put(&toy, TOY_UNLOADED_CLASSES, 1, 4);
	assert_call_named(before, BOTH);
}

static void a_caller_is_not_named_without_its_inlined_methods(void **state)
{
	(void)state;
	toy_jvm_put(&toy, TOY_INNER, 0, VM_WORD);
	assert_call_named(moment(), "");
}

static void known_code_is_named_after_the_vm_has_ended(void **state)
{
	(void)state;
	assert_call_named(moment(), BOTH);
	toy.has_ended = true;
	assert_call_named(moment(), BOTH);
}

/* A hostile VM can make each of a stack's thousands of frames refer to megabytes. */
static void one_sample_copies_no_more_than_the_limits(void **state)
{
	(void)state;
	vm_begin_sample(vm, moment());
	vm->code.bytes = CODE_CACHE_MOST_BYTES;
	vm->methods.bytes = JAVA_METHODS_MOST_BYTES;
	assert_null(vm_blob_at(vm, TOY_CODE));
	assert_null(java_methods_find(&vm->methods, TOY_OUTER, vm->time_ns));
	assert_call_named(moment(), BOTH);
}

static void class_names_are_the_same_in_every_run(void **state)
{
	static const char *const cases[][2] = {
		{ "java/util/Map$Entry", "java.util.Map$Entry" },
		{ "a/B$$Lambda$14+0x0000000800c01000", "a.B$$Lambda" },
		{ "a/B$$Lambda+0x00007f5c3c000a00", "a.B$$Lambda" },
		{ "java/lang/invoke/LambdaForm$MH+0x800000001", "java.lang.invoke.LambdaForm$MH" },
		{ "a/B$1", "a.B$1" },
	};

	(void)state;
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		autofree char *name = xstrdup(cases[i][0]);

		java_class_name_tidy(name);
		assert_string_equal(name, cases[i][1]);
	}
}

#define WITH_VM(test) cmocka_unit_test_setup_teardown(test, start_vm, end_vm)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_VM(frames_lead_to_their_callers_or_are_cut),
		WITH_VM(a_sample_between_two_methods_gets_neither),
		WITH_VM(code_first_seen_after_classes_were_unloaded_is_not_believed),
		WITH_VM(code_that_stays_is_believed_while_classes_are_unloaded),
		WITH_VM(a_caller_is_not_named_without_its_inlined_methods),
		WITH_VM(known_code_is_named_after_the_vm_has_ended),
		WITH_VM(one_sample_copies_no_more_than_the_limits),
		cmocka_unit_test(class_names_are_the_same_in_every_run),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
